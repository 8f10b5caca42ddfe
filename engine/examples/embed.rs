//! The README's example. Run it with `cargo run -p whyledger --example embed`.

use whyledger::{Ledger, Producer, Signal};

fn main() -> whyledger::Result<()> {
    let ledger = Ledger::open("whyledger-data")?;
    let cv = ledger.append(Signal::new("9 years", 1.0, Producer::adapter("ats")?, "Uploaded"))?;
    let fit = Signal::new(4.5, 0.8, Producer::agent("scorer")?, "Rubric v3").derived_from([&cv]);
    for record in ledger.lineage(ledger.append(fit)?)? {
        let record = record?;
        println!("{} said {}", record.produced_by(), record.body().value);
    }
    Ok(())
}
