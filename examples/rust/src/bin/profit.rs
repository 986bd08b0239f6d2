//! Reads lines of month, name, income and cost, and prints each name's profit, highest first.
use wasmr::{self as mr, Out, Text};

/// Sorts by profit, and then by name.
#[derive(mr::Data)]
struct Rank<'a> {
    #[mr(desc)]
    profit: i64,
    name: &'a Text,
}

fn main() {
    let totals = mr::rows::<((), &Text, i64, i64)>(" ")
        .map(|(_month, name, income, cost), out: &mut Out<&Text, i64>| {
            out.emit(name, income - cost);
            Ok(())
        })
        .sum()
        .named("total");

    totals
        .map(|(name, profit), out: &mut Out<Rank, ()>| {
            out.emit(Rank { profit, name }, ());
            Ok(())
        })
        .total_order()
        .reduce(|rank, _, out: &mut Out<&Text, i64>| {
            out.emit(rank.name, rank.profit);
            Ok(())
        })
        .named("rank")
        .columns(&["name", "profit"])
        .run()
}

#[test]
fn ranks_over_all_parts() {
    let months = "1 ann 100 90\n1 bo 50 80\n1 dee 40 0\n2 ann 300 100\n2 cy 45 5\n";
    let result = mr::Test::new(main).input(months).reducers(3).run();
    assert_eq!(result.lines(), ["ann\t210", "cy\t40", "dee\t40", "bo\t-30"]);
}
