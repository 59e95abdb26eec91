//! One type for every transport. The client of `rmcp` is large, and is compiled anew for each type.

use std::error::Error;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;

pub(super) struct BoxedTransport(Box<dyn DynTransport>);

/// The error of the transport inside.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct BoxedError(#[source] pub(super) Box<dyn Error + Send + Sync>);

/// [`Transport`] in a form that can be a trait object.
trait DynTransport: Send {
    fn send(&mut self, message: ClientJsonRpcMessage)
    -> BoxFuture<'static, Result<(), BoxedError>>;
    fn receive(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>>;
    fn close(&mut self) -> BoxFuture<'_, Result<(), BoxedError>>;
}

impl<T: Transport<RoleClient>> DynTransport for T {
    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> BoxFuture<'static, Result<(), BoxedError>> {
        Transport::send(self, message).map_err(|error| BoxedError(error.into())).boxed()
    }

    fn receive(&mut self) -> BoxFuture<'_, Option<ServerJsonRpcMessage>> {
        Transport::receive(self).boxed()
    }

    fn close(&mut self) -> BoxFuture<'_, Result<(), BoxedError>> {
        Transport::close(self).map_err(|error| BoxedError(error.into())).boxed()
    }
}

impl BoxedTransport {
    pub(super) fn new(transport: impl Transport<RoleClient> + 'static) -> Self {
        Self(Box::new(transport))
    }
}

impl Transport<RoleClient> for BoxedTransport {
    type Error = BoxedError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), BoxedError>> + Send + 'static {
        self.0.send(message)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.0.receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), BoxedError>> + Send {
        self.0.close()
    }
}
