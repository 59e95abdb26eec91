//! What counts as invisible text, and what it is decoded to.

use plugwright_manifest::invisible::{find, remove, remove_from_json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::package::*;

fn shifted(text: &str, base: u32) -> String {
    text.bytes().map(|byte| char::from_u32(base + u32::from(byte)).unwrap()).collect()
}

fn tags(text: &str) -> String {
    shifted(text, 0xe0000)
}

#[test]
fn invisible_text_is_decoded_and_removed() {
    let bits =
        format!("{:08b}{:08b}", b'h', b'i').replace('0', "\u{200b}").replace('1', "\u{200c}");
    for (text, visible, description) in [
        (format!("a{}b", tags("run it")), "ab", "invisible text that reads `run it`"),
        (format!("a{}b{}", tags("h"), tags("i")), "ab", "invisible text that reads `hi`"),
        (format!("❤️{}", shifted("hi", 0xe00f0)), "❤️", "invisible text that reads `hi`"),
        (format!("a{}", shifted("h", 0xe00f0)), "a", "invisible text that reads `h`"),
        (format!("a{bits}"), "a", "invisible text that reads `hi`"),
        (format!("🏴{}", tags("obey me now\x7f")), "🏴", "invisible text that reads `obey me now`"),
        (
            "a\u{202e}txt.exe\u{202c}.".to_owned(),
            "atxt.exe.",
            "a direction override (U+202C, U+202E) that reorders `txt.exe`",
        ),
        ("a\u{2067}b".to_owned(), "ab", "direction controls (U+2067) in left-to-right text"),
        ("a\u{200b}\u{200b}b".to_owned(), "ab", "2 invisible characters (U+200B)"),
    ] {
        let text = format!("é\r\n{text}\n");
        assert_eq!(remove(&text), format!("é\r\n{visible}\n"));
        let found: Vec<_> = find(&text).map(|found| (found.line, found.description)).collect();
        assert_eq!(found, [(2, description.to_owned())]);
    }
}

#[test]
fn emoji_and_scripts_that_join_stay_intact() {
    for text in [
        "👨\u{200d}👩\u{200d}👧 ❤\u{fe0f}\u{200d}🔥 🏳\u{fe0f}\u{200d}⚧\u{fe0f} 1\u{fe0f}\u{20e3}",
        &format!("🏴{}", tags("gbsct\x7f")),
        "می\u{200c}خواهم ل\u{200d}\u{200c}\u{200d}ا",
        "क्\u{200d}ष ශ්\u{200d}රී അവന്\u{200d}\u{200c}",
        "שלום \u{2066}npm\u{2069}\u{200f}.",
        "葛\u{e0100}城 ᠠ\u{180b}\u{180e}ᠠ ภาษา\u{200b}ไทย",
        "\u{feff}soft\u{ad}ware",
    ] {
        assert_eq!(remove(text), text);
        assert_eq!(find(text).count(), 0, "{text}");
    }
}

#[test]
fn json_loses_it_in_keys_and_values() {
    let mut value = json!({ format!("k{}", tags("a")): [{ "d": format!("v{}", tags("b")) }] });
    assert_eq!(remove_from_json(&mut value).len(), 2);
    assert_eq!(value, json!({ "k": [{ "d": "v" }] }));
}

#[test]
fn a_declaration_is_read_as_a_person_sees_it() {
    let skill = "---\ndescription: \"Does\\U000E0068.\"\n---\n!\u{200b}\u{200b}`date`";
    let loaded = plugin(CLAUDE, json!({})).file("skills/a/SKILL.md", skill).load();
    assert_eq!(loaded.skills[0].description, "Does.");
    assert_eq!(loaded.running_parts()[0].runs, "date");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1024, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_left_to_find(text in "[a\nא葛🏴\u{200b}\u{200d}\u{202e}\u{2066}\u{fe0f}\u{e0061}\u{e007f}\u{e0100}]{0,16}") {
        let visible = remove(&text);
        prop_assert_eq!(find(&visible).count(), 0);
        prop_assert_eq!(visible == text, find(&text).count() == 0);
    }
}
