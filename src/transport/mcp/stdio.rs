//! An MCP server that is a process of ours, with one message on each line.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use super::Channel;
use toolsplint_core::engine::{Json, MAX_BYTES, syntax};

const ENDED: &str = "it ended before it had answered";

pub struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(argv: &[String], env: &BTreeMap<String, String>, cwd: Option<&str>) -> Result<Self> {
        let (program, arguments) = argv.split_first().context("its command is empty")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(env).current_dir(cwd.unwrap_or(".")).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // The command is often `npx` or a script, and the server its child.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().with_context(|| format!("cannot start `{program}`"))?;
        Ok(Self { output: BufReader::new(child.stdout.take().context(ENDED)?), child })
    }
}

impl Channel for Process {
    async fn send(&mut self, message: &Value, _: Option<&str>) -> Result<()> {
        let input = self.child.stdin.as_mut().context(ENDED)?;
        input.write_all(format!("{message}\n").as_bytes()).await.ok().context(ENDED)
    }

    async fn receive(&mut self) -> Result<Json> {
        loop {
            let mut line = Vec::new();
            ensure!((&mut self.output).take(MAX_BYTES as u64).read_until(b'\n', &mut line).await? > 0, ENDED);
            // Many servers print a banner too.
            if let Ok(message) = syntax::strict(&String::from_utf8_lossy(&line)) {
                return Ok(message);
            }
        }
    }

    async fn close(mut self) {
        // The end of its input asks it to stop. It is not waited for, so its id cannot pass to another process.
        drop(self.child.stdin.take());
        let _ =
            tokio::time::timeout(Duration::from_millis(500), tokio::io::copy(&mut self.output, &mut tokio::io::sink()))
                .await;
        #[cfg(unix)]
        if let Some(group) = self.child.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}
