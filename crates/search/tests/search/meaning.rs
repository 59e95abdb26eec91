use std::sync::Arc;

use plugwright_search::{Document, Embedder, Index, Passage};

/// Gives these similarities for any query.
#[derive(Debug)]
struct Fixed(Option<Vec<f32>>);

impl Embedder for Fixed {
    fn prepare(&self, _: &[Passage]) {}

    fn similarities(&self, _: &str, _: &[Passage]) -> Option<Vec<f32>> {
        self.0.clone()
    }
}

fn index(similarities: Option<Vec<f32>>) -> Index {
    let documents = [
        Document::new("mail").with_description("Sends a letter."),
        Document::new("post").with_description("Tracks mail and parcels."),
        Document::new("courier").with_description("Books a delivery."),
        Document::new("tides").with_description("High and low water."),
    ];
    Index::new(documents).with_embedder(Some(Arc::new(Fixed(similarities))))
}

fn ranked(similarities: Option<Vec<f32>>, query: &str) -> Vec<usize> {
    index(similarities).search(query, 8).iter().map(|hit| hit.position).collect()
}

#[test]
fn words_and_meaning_add_up_and_what_has_neither_is_no_hit() {
    let hits = index(Some(vec![0.3, 0.3, 0.6, 0.1])).search("parcel", 8);
    let found: Vec<_> =
        hits.iter().map(|hit| (hit.position, hit.fit > 0.0, hit.similarity)).collect();
    assert_eq!(found, [(1, true, Some(0.3)), (2, false, Some(0.6)), (0, false, Some(0.3))]);
    assert_eq!(ranked(Some(vec![0.1; 4]), "volcano"), [0; 0]);
    assert_eq!(ranked(Some(vec![0.9; 4]), " ? "), [0; 0]);
}

#[test]
fn an_exact_name_comes_first_whatever_the_model_says() {
    assert_eq!(ranked(Some(vec![-0.5, 1.0, 0.9, 0.0]), "mail"), [0, 1, 2]);
}

#[test]
fn without_a_usable_answer_the_search_goes_by_words() {
    for answer in [None, Some(vec![1.0]), Some(vec![f32::NAN, 0.0, 1.0, 1.0])] {
        assert_eq!(ranked(answer, "parcel"), [1]);
    }
}

#[test]
fn a_passage_has_the_words_of_the_name() {
    let passage = Document::new("_git:sendMail").with_detail("subject").passage();
    assert_eq!((&*passage.name, &*passage.description), ("git send Mail", "subject"));
}
