//! Joins `customers` (id, name) to `orders` (order, customer's id, cents), and prints the name,
//! the order and the cents. Orders with no customer are dropped.
use wasmr::{self as mr, Out, Text};

fn main() {
    let names = mr::rows::<(&Text, &Text)>("\t").named("customers").pairs();
    let orders = mr::rows::<(&Text, &Text, i64)>("\t").named("orders");
    orders
        .map(|(order, customer, cents), out: &mut Out<&Text, (&Text, i64)>| {
            out.emit(customer, (order, cents));
            Ok(())
        })
        .join(names, |_customer, sale, name, out: &mut Out<&Text, (&Text, i64)>| {
            out.emit(name, sale);
            Ok(())
        })
        .map_only()
        .columns(&["name", "order", "cents"])
        .run()
}

#[test]
fn drops_what_has_no_match() {
    let result = mr::Test::new(main)
        .file("customers=c.tsv", "c1\tann\nc2\tbo\n")
        .file("orders=o.tsv", "o1\tc1\t250\no2\tc9\t1\no3\tc1\t99\n")
        .run();
    assert_eq!(result.sorted(), ["ann\to1\t250", "ann\to3\t99"]);
}
