use plugwright_search::{Document, Index};

use crate::found;

#[test]
fn a_name_outweighs_a_description_which_outweighs_a_detail() {
    let document = |[name, description, detail]: [&str; 3]| {
        Document::new(name).with_description(description).with_detail(detail).with_detail("port")
    };
    let index = Index::new(
        [["sea_map", "chart", "tide"], ["sea_map", "tide", "chart"], ["tide_map", "sea", "chart"]]
            .map(document),
    );
    let positions: Vec<_> = index.search("tide", 8).iter().map(|hit| hit.position).collect();
    assert_eq!(positions, [2, 1, 0]);
}

#[test]
fn an_exact_name_comes_first() {
    let documents =
        ["get_user_list: Get user, get user, get user.", "getUser", "get_user", "c#", "c++", "+"];
    assert_eq!(found(&documents, " get_user\n"), ["get_user", "getUser", "get_user_list"]);
    assert_eq!(found(&documents, "Get User")[2], "get_user_list");
    assert_eq!(found(&documents, "c++"), ["c++", "c#"]);
    assert_eq!(found(&documents, "+"), ["+"]);
}

#[test]
fn the_word_itself_beats_a_rarer_near_spelling() {
    assert_eq!(
        found(&["b: reporter", "c: repo", "e: repo", "f: repo"], "repo"),
        ["c", "e", "f", "b"]
    );
}

#[test]
fn stop_words_order_hits_but_make_none() {
    let documents = ["turn_on", "turn_off", "what_is_the_time: It is what it is."];
    assert_eq!(found(&documents, "turn the light off"), ["turn_off", "turn_on"]);
    assert_eq!(found(&documents, "what is"), ["what_is_the_time"]);
}

#[test]
fn nothing_is_found_where_nothing_matches() {
    for query in ["", " ", "?!", "zebra"] {
        assert!(found(&["tides: High water.", ""], query).is_empty(), "`{query}`");
        assert!(found(&[], query).is_empty());
    }
}

#[test]
fn a_very_long_word_is_matched_as_it_is() {
    let word = "ab".repeat(50_000);
    assert_eq!(found(&[&word, "abab"], &format!("the {word}")), [&word]);
}

#[test]
fn an_index_is_shared_between_threads() {
    let index = Index::new([Document::new("tides")]);
    let hits = std::thread::scope(|scope| {
        scope.spawn(|| index.search("tide", usize::MAX)).join().unwrap()
    });
    assert_eq!(hits.len(), 1);
}

#[test]
fn a_weak_hit_moves_up_if_it_is_like_the_best_ones() {
    let documents = [
        "b: chart sales",
        "c: chart harbour",
        "e: tide chart harbour",
        "f: tide chart harbour",
        "g: tide chart harbour",
        "h: harbour",
    ];
    assert_eq!(found(&documents, "tide chart"), ["e", "f", "g", "c", "b"]);
}
