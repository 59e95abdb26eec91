//! A stand-in for an MCP server with OAuth, which has other tools for each of its accounts.

use std::collections::HashMap;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde_json::{Value, json};

type Parameters = HashMap<String, String>;

pub(crate) fn router(address: &str) -> Router {
    let resource =
        json!({ "resource": format!("{address}/mcp"), "authorization_servers": [address] });
    let authority = json!({
        "issuer": address,
        "authorization_endpoint": format!("{address}/authorize"),
        "token_endpoint": format!("{address}/token"),
        "registration_endpoint": format!("{address}/register"),
        "code_challenge_methods_supported": ["S256"],
    });
    Router::new()
        .route("/.well-known/oauth-protected-resource/mcp", get(Json(resource)))
        .route("/.well-known/oauth-authorization-server", get(Json(authority)))
        .route("/register", post(Json(json!({ "client_id": "service", "redirect_uris": [] }))))
        .route("/authorize", get(authorize))
        .route("/token", post(token))
        .route("/mcp", post(mcp))
        .with_state(address.to_owned())
}

/// The browser names its `account` where a person would type a password.
async fn authorize(Query(asked): Query<Parameters>) -> Redirect {
    let back = &asked["redirect_uri"];
    Redirect::to(&format!("{back}?code={}&state={}", asked["account"], asked["state"]))
}

async fn token(Form(form): Form<Parameters>) -> Json<Value> {
    Json(json!({ "access_token": format!("token-of-{}", form["code"]), "token_type": "Bearer" }))
}

async fn mcp(
    State(address): State<String>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    let authorization = headers.get("authorization").and_then(|value| value.to_str().ok());
    let Some(account) = authorization.and_then(|value| value.strip_prefix("Bearer token-of-"))
    else {
        let challenge = format!(
            r#"Bearer resource_metadata="{address}/.well-known/oauth-protected-resource/mcp""#
        );
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
    };
    let tool = |name: &str| json!({ "name": name, "inputSchema": { "type": "object" } });
    let result = match request["method"].as_str() {
        Some("initialize") => {
            json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } })
        }
        Some("tools/list") => {
            json!({ "tools": [tool("whoami"), tool(&format!("notebook_of_{account}"))] })
        }
        Some("tools/call") => json!({ "content": [{ "type": "text", "text": account }] }),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
}
