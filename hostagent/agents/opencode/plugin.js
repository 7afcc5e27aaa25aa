// hostagent's plugin for OpenCode. It turns OpenCode's events into the hooks that reports.py reads.

import { existsSync, writeFile } from "node:fs"
import { allReported, isServed, report as post } from "./hostagent-channel.mjs"

// With --auto a permission is asked for and granted within milliseconds.
const DIALOG_AFTER_MS = 300
// OpenCode sits out a usage limit inside the turn. A shorter wait than this is an ordinary retry.
const LIMIT_FROM_MS = 60_000
const ALIVE_EVERY_MS = 500

// Allows `hostagent lease` where the user's rules ask about every command. A rule that denies it or names it stands.
// The last rule that matches wins, and a command's text includes its redirections.
// The options that run a command, reach another host or remove the session are still asked about.
function allowLeases(config) {
  const all = typeof config.permission === "string" ? { "*": config.permission } : { ...config.permission }
  const shell = typeof all.bash === "string" ? { "*": all.bash } : { ...all.bash }
  const mayCover = (pattern) => pattern !== "*" && /^([*?]|h\w*[*?]|hostagent)/.test(pattern)
  if ((shell["*"] ?? all["*"]) !== "ask" || Object.keys(shell).some(mayCover)) return
  const asked = [">", " -H", " --ho", " --do", " --w", " --rm"].map((part) => [`hostagent lease*${part}*`, "ask"])
  config.permission = { ...all, bash: { ...shell, "hostagent lease *": "allow", ...Object.fromEntries(asked) } }
}

export const Hostagent = async ({ client }) => {
  if (!process.env.HOSTAGENT_RUN) return {}

  let conversation // the top-level session that was prompted last
  let turn // what is known of its turn in progress
  let closing = false
  let aliveAt = -Infinity
  const dialogs = new Map() // the open requests, by id
  const inputs = new Map() // the arguments of the tools that are running, by call
  const children = new Set() // the subagents' sessions
  const busyChildren = new Set()

  function showLife() {
    if (performance.now() - aliveAt < ALIVE_EVERY_MS) return
    aliveAt = performance.now()
    writeFile(`${process.env.HOSTAGENT_RUN}/alive`, "", () => {})
  }

  // The screen shows permissions before questions, and each kind in the order of sessions and then of requests.
  function postDialog() {
    const rank = (request) => `${request.questions ? 1 : 0} ${request.sessionID} ${request.id}`
    const first = [...dialogs.values()].reduce((one, other) => (rank(other) < rank(one) ? other : one))
    post("dialog", { request: first, input: inputs.get(first.tool?.callID), native: isServed() })
  }

  // A tool that ends closes the question as far as hostagent knows, but another tool's dialog may still be open.
  async function postTool(tool, input, output) {
    await post("tool", { command: tool === "bash" ? input?.command : undefined, output })
    if (dialogs.size) postDialog()
  }

  function endTurn() {
    const { error, finish, texts, limited, refused } = turn
    const background = busyChildren.size > 0
    turn = undefined
    dialogs.clear()
    if (!background) inputs.clear()
    if (error && error.name !== "MessageAbortedError") {
      const status = error.name === "ProviderAuthError" ? 401 : error.data?.statusCode
      const message = error.data?.message ?? error.name
      post("failed", { status, message, retryable: error.data?.isRetryable, background })
    } else if (!error && finish && finish !== "tool-calls") {
      post("done", { reply: [...texts.values()].join("\n"), background })
    } else if (!closing && !limited) {
      post(error || refused ? "cancelled" : "idle", { background })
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
      if (turn.limited) post("failed", { status: 429, message: status.message, resets: status.next / 1000 })
    } else {
      turn.error = undefined // it carries on after some errors, such as a full context
      if (turn.limited) post("prompt", { conversation, prompt: "" })
      turn.limited = false
    }
  }

  function takeChildStatus(id, status) {
    if (status.type !== "idle") {
      busyChildren.add(id)
    } else if (busyChildren.delete(id) && busyChildren.size === 0 && !turn && !closing) {
      post("note", { background: false })
    }
  }

  function takeEvent(type, about) {
    if (type === "message.part.delta" || type === "message.part.updated") showLife()
    if (type === "session.created" && about.info?.parentID) children.add(about.info.id)
    if (type === "session.status" && children.has(about.sessionID)) takeChildStatus(about.sessionID, about.status)
    // A subagent's dialogs show in its parent's pane.
    if (type === "permission.asked" || type === "question.asked") {
      dialogs.set(about.id, about)
      setTimeout(() => dialogs.has(about.id) && postDialog(), DIALOG_AFTER_MS)
    } else if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
      if (turn) turn.refused = type === "question.rejected" || about.reply === "reject"
      if (dialogs.delete(about.requestID)) post("answered").then(() => dialogs.size && postDialog())
    }
    const { info, part } = about
    if (type === "message.part.updated" && part.type === "tool" && part.state.status === "error") {
      // A refusal ends the turn, and the report of that may have gone already.
      const input = inputs.get(part.callID)
      if (inputs.delete(part.callID) && turn) postTool(part.tool, input, part.state.error)
    }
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
    config: async (config) => {
      if (existsSync(`${process.env.HOSTAGENT_RUN}/hostagent-briefing.md`)) allowLeases(config)
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      if (sessionID !== conversation) {
        const session = await client.session.get({ path: { id: sessionID } }).catch(() => undefined)
        if (session?.data?.parentID) return void children.add(sessionID) // its turns are part of its parent's
        conversation = sessionID
        turn = undefined
      }
      turn ??= { texts: new Map() }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      await post("prompt", { conversation, prompt: typed.map((part) => part.text).join("\n") })
    },
    // An OpenCode that the agent starts must not take this run's orders.
    "shell.env": async (_, { env }) => {
      if (process.env.OPENCODE_TUI_CONFIG?.startsWith(process.env.HOSTAGENT_RUN)) env.OPENCODE_TUI_CONFIG = ""
    },
    "tool.execute.before": async ({ callID }, { args }) => void inputs.set(callID, args),
    "tool.execute.after": async ({ tool, callID, args }, result) => {
      inputs.delete(callID)
      // An MCP server's result is as the server gave it.
      await postTool(tool, args, result?.output ?? result?.content?.map((item) => item.text ?? "").join("\n"))
    },
    event: async ({ event }) => takeEvent(event.type, event.properties ?? {}),
    // A signal aborts the turn as Esc does, but that turn is still owed.
    dispose: async () => {
      closing = true
      await allReported()
    },
  }
}
