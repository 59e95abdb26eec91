//! Login settings in declarations, and in the identities that stored trust rests on.

use plugwright_manifest::Declarations;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::package::{CLAUDE, plugin};

fn load(servers: Value) -> Declarations {
    plugin(CLAUDE, json!({})).json(".mcp.json", servers).load()
}

fn with_oauth(oauth: Value) -> Declarations {
    load(json!({ "web": { "type": "http", "url": "https://b.example/mcp", "oauth": oauth } }))
}

#[test]
fn a_linked_plugin_has_the_identity_that_the_first_release_gave_it() {
    let oauth = json!({ "clientId": "id", "callbackPort": 3118, "scopes": "read" });
    let loaded = load(json!({
        "local": { "command": "npx", "args": ["x"], "env": { "A": "${A}" } },
        "plain": { "type": "http", "url": "https://a.example/mcp" },
        "web": { "type": "http", "url": "https://b.example/mcp", "oauth": oauth },
    }));
    assert_eq!(
        hex::encode(Sha256::digest(loaded.identity_input("/tmp/pw-identity/p"))),
        "148848f0f564f99370dbbd85fb0bbf9028963c789ad9e08b7b7ee95fab08bef5"
    );
}

#[test]
fn a_setting_that_sends_or_contacts_more_has_an_identity_of_its_own() {
    let settings = [
        json!({}),
        json!({ "clientSecret": "${A}" }),
        json!({ "clientSecret": "${B}" }),
        json!({ "clientSecret": "${A:-${B}}" }),
        json!({ "authServerMetadataUrl": "https://id.example" }),
        json!({ "clientMetadataUrl": "https://id.example" }),
    ];
    let mut identities = std::collections::HashSet::new();
    for oauth in &settings {
        let loaded = with_oauth(oauth.clone());
        assert_eq!(loaded.identity_input("/p"), with_oauth(json!({})).identity_input("/p"));
        identities.insert(
            loaded.mcp_servers[0].extended_identity_input(plugwright_manifest::Dialect::Claude),
        );
    }
    assert_eq!(identities.len(), settings.len());
}

#[test]
fn a_literal_secret_survives_the_inventory_but_is_never_shown() {
    for secret in ["hunter2", "${A:-hunter2}"] {
        let loaded = with_oauth(json!({ "clientId": "id", "clientSecret": secret }));
        let shown = format!("{loaded:?} {} {:?}", json!(loaded), loaded.running_parts());
        assert!(!shown.contains("hunter2"), "{shown}");
        let encoded = postcard::to_stdvec(&loaded).unwrap();
        assert_eq!(postcard::from_bytes::<Declarations>(&encoded).unwrap(), loaded);
    }
}
