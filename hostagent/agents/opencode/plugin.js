// hostagent's plugin for OpenCode. It turns OpenCode's events into the hooks that __init__.py reads.

import { spawn } from "node:child_process"

// With --auto a permission is asked for and granted within milliseconds.
const DIALOG_AFTER_MS = 300
// OpenCode sits out a usage limit inside the turn. A shorter wait than this is an ordinary retry.
const LIMIT_FROM_MS = 60_000

function runHook(event, payload) {
  return new Promise((resolve) => {
    const hook = spawn("/bin/sh", [`${process.env.HOSTAGENT_RUN}/hook.sh`, event], {
      stdio: ["pipe", "ignore", "ignore"],
    })
    hook.on("error", resolve).on("close", resolve)
    hook.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
}

export const Hostagent = async ({ client }) => {
  if (!process.env.HOSTAGENT_RUN) return {}

  let posted = Promise.resolve() // hooks run one at a time, so that they are stored in order
  let conversation // the top-level session that was prompted last
  let turn // what is known of its turn in progress
  let closing = false
  const dialogs = new Set()

  function post(event, payload = {}) {
    posted = posted.then(() => runHook(event, payload)).catch(() => {})
    return posted
  }

  function endTurn() {
    const { error, finish, texts, limited } = turn
    turn = undefined
    dialogs.clear()
    if (error && error.name !== "MessageAbortedError") {
      const status = error.name === "ProviderAuthError" ? 401 : error.data?.statusCode
      post("failed", { status, message: error.data?.message })
    } else if (!error && finish && finish !== "tool-calls") {
      post("done", { reply: [...texts.values()].join("\n") })
    } else if (!closing && !limited) {
      post("idle") // Esc, or a dialog that was refused
    }
  }

  function takeStatus(status) {
    if (status.type === "idle") {
      if (turn) endTurn()
    } else if (!turn) {
      turn = { texts: new Map() }
      post("busy")
    } else if (status.type === "retry") {
      turn.limited = status.next - Date.now() >= LIMIT_FROM_MS
      if (turn.limited) post("failed", { status: 429, resets: status.next / 1000 })
    } else {
      turn.error = undefined // it carries on after some errors, such as a full context
      if (turn.limited) post("prompt", { conversation, prompt: "" })
      turn.limited = false
    }
  }

  function takeEvent(type, about) {
    // A subagent's dialogs show in its parent's pane.
    if (type === "permission.asked" || type === "question.asked") {
      dialogs.add(about.id)
      setTimeout(() => dialogs.has(about.id) && post("dialog"), DIALOG_AFTER_MS)
    } else if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
      if (dialogs.delete(about.requestID) && dialogs.size === 0) post("answered")
    }
    const { info, part } = about
    if (!conversation || (about.sessionID ?? (info ?? part)?.sessionID) !== conversation) return
    if (type === "session.status") takeStatus(about.status)
    if (!turn) return
    if (type === "session.error") turn.error = about.error
    // Ids sort by time, and an earlier message may be updated late.
    if (type === "message.updated" && info.role === "assistant" && info.id >= (turn.message ?? "")) {
      if (info.id !== turn.message) turn.texts.clear()
      turn.message = info.id
      turn.finish = info.finish
    }
    if (type === "message.part.updated" && part.type === "text" && part.messageID === turn.message) {
      turn.texts.set(part.id, part.text)
    }
  }

  await post("note")
  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      if (sessionID !== conversation) {
        const session = await client.session.get({ path: { id: sessionID } }).catch(() => undefined)
        if (session?.data?.parentID) return // a subagent's turns are part of its parent's
        conversation = sessionID
        turn = undefined
      }
      turn ??= { texts: new Map() }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      await post("prompt", { conversation, prompt: typed.map((part) => part.text).join("\n") })
    },
    "tool.execute.after": async ({ tool, args }, result) => {
      if (tool === "bash") await post("tool", { command: args?.command ?? "", output: result?.output ?? "" })
    },
    event: async ({ event }) => takeEvent(event.type, event.properties ?? {}),
    // A signal aborts the turn as Esc does, but that turn is still owed.
    dispose: async () => {
      closing = true
      await posted
    },
  }
}
