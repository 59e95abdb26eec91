use crate::found;

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, query) in cases {
        let document = format!("x: {text}");
        assert_eq!(
            found(&["decoy: Something unrelated.", &document], query),
            ["x"],
            "`{query}` in `{text}`"
        );
    }
}

#[test]
fn identifiers_are_split_into_words() {
    check(&[
        ("getTides", "tides"),
        ("get_tides", "tides"),
        ("get-tides", "tides"),
        ("HTTPServer", "server"),
        ("listURLs", "url"),
        ("base64encode", "64"),
        ("GitHub", "github"),
        ("github", "GitHub"),
        ("s3", "S3"),
    ]);
}

#[test]
fn endings_case_accents_and_widths_are_folded() {
    check(&[
        ("Schedules meetings", "scheduling"),
        ("Résumé", "RESUME"),
        ("cafe\u{301}", "café"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("ＰＤＦ", "pdf"),
        ("ПОГОДА", "погода"),
        ("Ax™", "ax"),
        ("\u{feff}tide\r\n", " tide\r\n"),
    ]);
}

#[test]
fn typos_and_beginnings_are_matched() {
    check(&[
        ("weather", "waether"),
        ("calendar", "calender"),
        ("repository", "repo"),
        ("repo", "repositories"),
        ("kubernetes", "kub"),
        ("pull request", "pullrequest"),
        ("погода", "погоду"),
    ]);
}

#[test]
fn numbers_and_short_words_match_exactly() {
    assert!(found(&["x: port 80801 cat"], "80802 car").is_empty());
}

#[test]
fn a_run_together_name_is_split_by_the_other_documents_words() {
    let documents = ["fan: Moves air.", "audit: Checks quality.", "cityairqualitymap"];
    assert_eq!(found(&documents, "air"), ["fan", "cityairqualitymap"]);
}

#[test]
fn chinese_japanese_and_korean_need_no_spaces() {
    let documents = [
        "zh: 查询城市的天气预报",
        "mail: 发送电子邮件",
        "ja: カレンダーに予定を追加します",
        "ko: 파일을 검색합니다",
        "mixed: 读取PDF文档",
        "cat: 猫の写真",
    ];
    for (query, name) in [
        ("明天天气怎么样", "zh"),
        ("邮件", "mail"),
        ("予定を入れたい", "ja"),
        ("ｶﾚﾝﾀﾞｰ", "ja"),
        ("파일 검색", "ko"),
        ("pdf", "mixed"),
        ("猫", "cat"),
    ] {
        assert_eq!(found(&documents, query).first(), Some(&name), "{query}");
    }
}
