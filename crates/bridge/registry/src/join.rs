//! Waiting for several contributors at once.

use futures::FutureExt;
use futures::future::BoxFuture;

/// As [`futures::future::join_all`], but its machinery is compiled once.
///
/// An `async fn` is compiled again in every crate that awaits it, and the original adds some 15 kB
/// of code for each type of future in each of them.
pub(crate) async fn join_all<F>(futures: Vec<F>) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send,
{
    let mut outputs: Vec<_> = futures.iter().map(|_| None).collect();
    let mut filling = Vec::new();
    for (future, output) in futures.into_iter().zip(&mut outputs) {
        filling.push(future.map(|value| *output = Some(value)).boxed());
    }
    join_boxed(filling).await;
    outputs.into_iter().flatten().collect()
}

fn join_boxed(futures: Vec<BoxFuture<'_, ()>>) -> BoxFuture<'_, Vec<()>> {
    futures::future::join_all(futures).boxed()
}
