// Writes through Rust's standard library. The mark holds the line of the call.
struct Journal;

impl Journal {
    #[inline(never)]
    fn append(&self) {
        println!("MARK{}", line!());
        std::hint::black_box(()); // No tail call.
    }
}

fn main() {
    Journal.append();
    std::hint::black_box(());
}
