//! Recovers from a process that was killed from outside.

use ytt_cmp_engine::diagnostics::Result;

/// Runs `work` once more if it is interrupted, since Argo CD caches errors.
pub(crate) async fn again_if_interrupted<T, F: Future<Output = Result<T>>>(
    work: impl Fn() -> F,
) -> Result<T> {
    match work().await {
        Err(failure) if failure.is_interruption => {
            tracing::warn!(
                cause = failure.code.as_str(),
                "a render was interrupted, and starts again"
            );
        }
        result => return result,
    }
    work().await
}
