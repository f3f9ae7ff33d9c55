name: javac
setup: echo 'class Main { static class Inner {} }' > Main.java
run: [javac, Main.java]
