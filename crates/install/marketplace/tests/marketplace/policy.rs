//! Which marketplaces are admitted. Nothing here is fetched.

use plugwright_marketplace::*;

use crate::support::Scratch;

fn typed(text: &str) -> MarketplaceSource {
    MarketplaceSource::parse(text, &Scratch::new().path("")).unwrap()
}

fn repository(address: &str, revision: GitRevision) -> AllowedSource {
    AllowedSource::git(GitSource::new(address, revision).unwrap())
}

#[test]
fn an_allow_list_admits_only_what_it_names() {
    let (allowed, other) = (Scratch::new(), Scratch::new());
    let policy = MarketplacePolicy::default().restricted_to(vec![
        repository("team/tools", GitRevision::Default),
        repository("https://git.example/pinned", "v1".parse().unwrap()),
        AllowedSource::host_pattern(r"^corp\.example$").unwrap(),
        AllowedSource::web("https://plugins.example/a.json".parse().unwrap()),
        AllowedSource::folder(allowed.path("")).unwrap(),
    ]);
    for (source, expected) in [
        ("https://ann:pw@GitHub.com/team/tools/#next", true),
        ("team/tools-fork", false),
        ("https://git.example/pinned.git#v1", true),
        ("https://git.example/pinned.git", false),
        ("git@corp.example:any/thing", true),
        ("https://corp.example/marketplace.json", true),
        ("https://corp.example@other.example/marketplace.json", false),
        ("https://plugins.example/a.json?token=x", true),
        ("https://plugins.example/b.json", false),
        (allowed.path("").to_str().unwrap(), true),
        (other.path("").to_str().unwrap(), false),
    ] {
        let parsed = typed(source);
        assert_eq!(
            [policy.admit_source(&parsed).is_ok(), policy.admit("m", Some(&parsed)).is_ok()],
            [expected; 2],
            "{source}"
        );
    }
    assert_eq!(policy.admit("m", None), Err(PolicyError::NotConfigured("m".into())));
    assert!(policy.restricted_to(Vec::new()).admit_source(&typed("team/tools")).is_err());
}

#[test]
fn a_managed_name_belongs_to_one_source() {
    let (own, other) = (typed("team/tools"), typed("https://plugins.example/a.json"));
    let policy = MarketplacePolicy::default().with_managed("team", own.clone());
    for name in ["Team", "openai-curated"] {
        assert_eq!(policy.admit(name, Some(&other)), Err(PolicyError::ReservedName(name.into())));
    }
    assert_eq!(policy.restricted_to(Vec::new()).admit("team", Some(&own)), Ok(()));
}

#[test]
fn an_invalid_rule_admits_nothing() {
    assert!(
        AllowedSource::host_pattern("(").is_err()
            && AllowedSource::folder("relative".into()).is_err()
    );
    let policy = MarketplacePolicy::default().with_invalid_rule("bad");
    assert_eq!(
        policy.admit_source(&typed("team/tools")),
        Err(PolicyError::InvalidRule("bad".into()))
    );
}
