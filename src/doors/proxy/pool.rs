//! Keeps slow work off the two threads that serve all streams: judging, the disk, and `check` programs.
//!
//! A task that is about to do such work calls [`step_aside`], and goes on in the pool until it next has to wait for
//! the network. So a stream that only waits has no thread. `block_in_place` is simpler, but it has every thread serve
//! streams in turn, and the allocator then keeps a heap of buffers for each.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::panic;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::sync::Semaphore;

/// So many tasks are let in at a time, or a burst of requests would take a thread each.
static PLACES: Semaphore = Semaphore::const_new(4);
/// One that takes longer no longer counts, since it may be waiting for a disk or a program.
const COUNTS_FOR: Duration = Duration::from_millis(40);
pub const MOST_THREADS: usize = 512;

thread_local! {
    /// The task that was just polled on this thread has stopped at [`step_aside`].
    static WANTS_POOL: Cell<bool> = const { Cell::new(false) };
}

/// Moves a task under [`run`] to the pool.
pub async fn step_aside() {
    let mut has_asked = false;
    let ask = |_: &mut Context<'_>| {
        if has_asked {
            return Poll::Ready(());
        }
        has_asked = true;
        WANTS_POOL.set(true);
        Poll::Pending
    };
    poll_fn(ask).await;
}

/// The same for work in the middle of a function that cannot await: the thread's streams move to another meanwhile.
/// In the pool, it costs nothing.
pub fn aside<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

/// Runs a task that may [`step_aside`].
pub async fn run<T: Send + 'static>(mut task: Pin<Box<impl Future<Output = T> + Send + 'static>>) -> T {
    loop {
        if let Some(output) = poll_fn(|context| step(task.as_mut(), context)).await {
            return output;
        }
        let place = PLACES.acquire().await;
        let mut work = tokio::task::spawn_blocking(move || (until_it_waits(task.as_mut()), task));
        let in_time = tokio::time::timeout(COUNTS_FOR, &mut work).await;
        drop(place);
        let ended = match in_time {
            Ok(ended) => ended,
            Err(_) => work.await,
        };
        task = match ended {
            Ok((Some(output), _)) => return output,
            Ok((None, task)) => task,
            Err(error) if error.is_panic() => panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down.
            Err(_) => pending().await,
        };
    }
}

/// Ready with `None` if the task has stopped at [`step_aside`].
fn step<T>(task: Pin<&mut impl Future<Output = T>>, context: &mut Context<'_>) -> Poll<Option<T>> {
    match task.poll(context) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending if WANTS_POOL.take() => Poll::Ready(None),
        Poll::Pending => Poll::Pending,
    }
}

/// It needs no waker, since the task is polled again as soon as it is back.
fn until_it_waits<T>(mut task: Pin<&mut impl Future<Output = T>>) -> Option<T> {
    loop {
        match step(task.as_mut(), &mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(output)) => return Some(output),
            Poll::Ready(None) => {}
            Poll::Pending => return None,
        }
    }
}
