//! Treats each file as a document, and prints word, file and score. The score is the word's share
//! of that document, times ln(documents / documents with the word), to six places.
use std::collections::HashMap;
use wasmr::{self as mr, Out, Text};

fn main() {
    let documents = mr::whole_files();

    let count = documents
        .map(|_, out: &mut Out<(), i64>| {
            out.emit((), 1);
            Ok(())
        })
        .reducers(1)
        .sum()
        .named("count")
        .broadcast();

    let postings = documents.map(|text, out: &mut Out<&Text, (&Text, f64)>| {
        let file = mr::position().file;
        let (mut uses, mut length) = (HashMap::new(), 0.0);
        for word in text.words() {
            *uses.entry(word).or_insert(0.0) += 1.0;
            length += 1.0;
        }
        for (word, n) in uses {
            out.emit(word, (&file, n / length));
        }
        Ok(())
    });

    postings
        .reduce_with(
            move |_: &mut Out<(&Text, &Text), f64>| Ok(count.load()?.map(|((), n)| n).sum::<i64>()),
            |documents, word, group, out| {
                // A borrowed value lasts only until the next is taken, so these are copies.
                let mut all = Vec::new();
                while let Some((file, share)) = group.next_value() {
                    all.push((file.to_owned(), share));
                }
                let rarity = (*documents as f64 / all.len() as f64).ln();
                for (file, share) in all {
                    out.emit((word, &file), (share * rarity * 1e6).round() / 1e6);
                }
                Ok(())
            },
            |_, _| Ok(()),
        )
        .using(count)
        .named("score")
        .columns(&["word", "file", "score"])
        .run()
}

#[test]
fn scores_rare_words_higher() {
    let result = mr::Test::new(main).file("a", "cat cat\nthe dog").file("b", "the").run();
    let scores = ["cat\ta\t0.346574", "dog\ta\t0.173287", "the\ta\t0.0", "the\tb\t0.0"];
    assert_eq!(result.sorted(), scores);
}
