//! Remote functions: health, addresses and TLS.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use plugwright_services::ServiceState;
use serde_json::json;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::parts::sample;
use crate::support::{Host, assert_fails, contract, lambda, pass_seconds};

#[tokio::test]
async fn an_unhealthy_service_is_short_circuited_until_it_recovers() {
    let (runtime, seen) = lambda();
    let host = Host::new(contract(runtime, json!({})), json!({}));
    assert_eq!(host.status().await.state, ServiceState::Stopped);
    host.ask("fall ill", "").await;
    assert_eq!(host.status().await.state, ServiceState::Healthy);

    pass_seconds(31).await;
    host.reaches(ServiceState::Degraded).await;
    seen.is_ill.store(false, SeqCst);
    assert_fails(&host.call(json!({})).await, "DEGRADED", "503");
    assert_eq!((seen.calls.lock().unwrap().len(), seen.health_checks.load(SeqCst)), (1, 2));

    pass_seconds(31).await;
    host.reaches(ServiceState::Healthy).await;
    assert!(host.call(json!({})).await.is_success());
}

#[tokio::test]
async fn endpoints_lie_under_the_functions_address() {
    let (mut runtime, seen) = lambda();
    runtime["url"] = format!("{}/prod/?code=1", runtime["url"].as_str().unwrap()).into();
    let host = Host::new(
        contract(runtime, json!({ "endpoints": { "invoke": "run?v=2", "health": "/up" } })),
        json!({}),
    );
    assert!(host.call(json!({})).await.is_success());
    assert!(seen.calls.lock().unwrap()[0].0.starts_with("POST /prod/run?code=1&v=2 "));
    assert_eq!(host.status().await.limits, []);
}

#[tokio::test]
async fn a_function_is_called_over_tls_only_if_its_certificate_is_trusted() {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    let config = Arc::new(
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key)
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let secured = listener
            .incoming()
            .flatten()
            .map(|stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream));
        sample::accept(secured, &Arc::default());
    });
    let folder = tempfile::tempdir().unwrap();
    let (authority, empty) = (folder.path().join("ca.pem"), folder.path().join("empty.pem"));
    std::fs::write(&authority, format!("\u{feff}{}", identity.cert.pem().replace('\n', "\r\n")))
        .unwrap();
    std::fs::write(&empty, "").unwrap();

    let call = async |name: &str, settings| {
        let runtime = json!({ "type": "lambda", "url": format!("https://{name}:{port}") });
        Host::new(contract(runtime, json!({ "protocol": "https" })), settings)
            .call(json!({ "n": 1 }))
            .await
    };
    assert_eq!(
        call("localhost", json!({ "ca_file": authority })).await.output["parameters"],
        json!({ "n": 1 })
    );
    assert_fails(&call("localhost", json!({})).await, "DEGRADED", "certificate");
    assert_fails(
        &call("127.0.0.1", json!({ "ca_file": authority })).await,
        "DEGRADED",
        "certificate",
    );
    assert_fails(
        &call("localhost", json!({ "ca_file": empty })).await,
        "DEGRADED",
        "no PEM certificate",
    );
}
