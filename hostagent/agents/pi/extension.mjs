// hostagent's extension for pi. It turns pi's events into the hooks of agent.yaml, and serves the native channel.

import { writeFile } from "node:fs"
import { SettingsManager } from "@mariozechner/pi-coding-agent"
import { allReported, report, serve } from "./channel.mjs"

const ALIVE_EVERY_MS = 500
// How long after its own delay pi may take to begin a retry.
const RETRY_SLACK_MS = 1000

const textOf = (content) => content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

// pi loads the extension again for each conversation.
export default function (pi) {
  let stopServing = () => {}
  let typed // the latest input, before pi has expanded a template in it
  let inTurn = false
  let errors = 0 // in a row
  let failure // an error that pi may yet retry, and the timer that reports it
  let aliveAt = -Infinity

  const tell = (event, ctx, payload) => {
    const session = ctx.sessionManager
    return report(event, { conversation: session.getSessionId(), transcript: session.getSessionFile(), ...payload })
  }

  function showLife() {
    if (performance.now() - aliveAt < ALIVE_EVERY_MS) return
    aliveAt = performance.now()
    writeFile(`${process.env.HOSTAGENT_RUN}/alive`, "", () => {})
  }

  function dropFailure() {
    clearTimeout(failure)
    failure = undefined
  }

  function endTurn(event, payload) {
    dropFailure()
    inTurn = false
    errors = 0
    return report(event, payload)
  }

  // No event tells an extension whether pi will retry, so the turn has failed once the time for a retry has passed.
  function fail(ctx, error) {
    const { enabled, maxRetries, baseDelayMs } = SettingsManager.create(ctx.cwd).getRetrySettings()
    const wait = enabled && errors < maxRetries ? baseDelayMs * 2 ** errors++ + RETRY_SLACK_MS : 0
    failure = setTimeout(() => endTurn("failed", { error }), wait)
  }

  pi.on("session_start", async (_, ctx) => {
    stopServing()
    stopServing = serve({
      prompt: ({ text }) => pi.sendUserMessage(text, { deliverAs: "followUp" }),
      interrupt: () => {
        ctx.abort()
        if (failure) endTurn("cancelled")
      },
    })
    await tell("ready", ctx)
  })

  // A signal aborts the turn as Esc does, but that turn is still owed.
  pi.on("session_shutdown", async () => {
    inTurn = false
    dropFailure()
    stopServing()
    await allReported()
  })

  // Without a login pi drops the prompt, and starts no turn.
  pi.on("input", async ({ text }, ctx) => {
    typed = text
    if (!ctx.isIdle() || (ctx.model && ctx.modelRegistry.hasConfiguredAuth(ctx.model))) return
    await tell("prompt", ctx, { prompt: text })
    await endTurn("failed", { status: 401, error: "pi has no key or login for its model" })
  })

  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    dropFailure()
    inTurn = true
    errors = 0
    await tell("prompt", ctx, { prompt: typed ?? prompt })
    typed = undefined
  })

  // pi also starts by itself: to retry, after it has compacted a full context, and for another extension.
  pi.on("agent_start", async (_, ctx) => {
    dropFailure()
    if (!inTurn) await tell("prompt", ctx, { prompt: "" })
    inTurn = true
  })

  pi.on("message_update", showLife)
  pi.on("tool_execution_update", showLife)

  pi.on("tool_result", async ({ toolName, input, content }) => {
    errors = 0
    await report("tool", { command: toolName === "bash" ? input.command : undefined, output: textOf(content) })
  })

  pi.on("agent_end", async ({ messages }, ctx) => {
    const last = messages.findLast((message) => message.role === "assistant")
    if (!inTurn) return
    if (last?.stopReason === "error") fail(ctx, last.errorMessage ?? "")
    else if (last?.stopReason === "aborted") await endTurn("cancelled")
    else await endTurn("done", { reply: textOf(last?.content ?? []) })
  })
}
