//! Joins `customers` (id, name) to `orders` (order, customer's id, cents) in a reducer, as a Hadoop job
//! would. The `join` example does the same with the join operator.
use wasmr::{self as mr, Out, Text};

#[derive(mr::Data)]
enum Row<'a> {
    Customer { name: &'a Text },
    Order { order: &'a Text, cents: i64 },
}

fn main() {
    let customers = mr::rows::<(&Text, &Text)>("\t").named("customers");
    let customers = customers.map(|(id, name), out: &mut Out<&Text, Row>| {
        out.emit(id, Row::Customer { name });
        Ok(())
    });
    let orders = mr::rows::<(&Text, &Text, i64)>("\t").named("orders");
    let orders = orders.map(|(order, id, cents), out: &mut Out<&Text, Row>| {
        out.emit(id, Row::Order { order, cents });
        Ok(())
    });

    // Values arrive in the order of the union, so a customer comes before all its orders.
    customers
        .union(orders)
        .reduce(|id, group, out: &mut Out<&Text, (&Text, i64)>| {
            let Row::Customer { name } = group.first()? else {
                return Ok(());
            };
            while let Some(row) = group.next_value() {
                let Row::Order { order, cents } = row else {
                    return Err(format!("two customers have the id {id}").into());
                };
                out.emit(name, (order, cents));
            }
            Ok(())
        })
        .columns(&["name", "order", "cents"])
        .run()
}

#[test]
fn drops_what_has_no_match() {
    let result = mr::Test::new(main)
        .file("customers=c.tsv", "c1\tann\nc2\tbo\n")
        .file("orders=o.tsv", "o1\tc1\t250\no2\tc9\t1\no3\tc1\t99\n")
        .run();
    assert_eq!(result.lines(), ["ann\to1\t250", "ann\to3\t99"]);
}
