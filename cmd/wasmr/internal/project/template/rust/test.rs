
#[test]
fn counts_words() {
    let result = mr::Test::new(main).input("to be or\nnot to be").run();
    assert_eq!(result.sorted(), ["be\t2", "not\t1", "or\t1", "to\t2"]);
}
