name: go build
setup: |
  echo 'module hello' > go.mod
  echo 'package main; func main() { println("hello") }' > main.go
run: GOCACHE=$PWD/cache exec go build -o hello .
