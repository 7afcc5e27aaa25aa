// hostagent's extension for Copilot. It carries out the orders of the native channel.
// It asks for no handler of permissions, because Copilot would then stop at a dialog of consent at each start.

import { createHash, randomUUID } from "node:crypto"
import { mkdirSync, writeFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { joinSession } from "@github/copilot-sdk/extension"
import { GONE, report, serve } from "./channel.mjs"

const PATIENCE_MS = 10_000
const LARGEST_INLINE_BYTES = 50_000
const LEAVES_CONVERSATION = /^\/(clear|reset|new|resume|continue|fork|branch|worktree)\b/

const session = await joinSession()
// An extension's session has no method that tells which conversation is on the screen, so the protocol is used.
const onScreen = () => session.connection.sendRequest("session.getForeground", {})
let stop = null // set while orders are taken
let settle = () => {} // ends the wait for a command
const forms = new Map() // the open questions, by the handle that questions.py gives them
const seen = new Set() // the handles of all that have been open
session.on("elicitation.requested", ({ data }) => {
  const handle = createHash("sha256").update(data.message).digest("hex").slice(0, 16)
  forms.set(handle, data)
  seen.add(handle)
})
session.on("elicitation.completed", ({ data }) => {
  for (const [handle, form] of forms) if (form.requestId === data.requestId) forms.delete(handle)
})
const plans = new Set() // the requests to review a plan
session.on("exit_plan_mode.requested", ({ data }) => plans.add(data.requestId))
session.on("exit_plan_mode.completed", ({ data }) => plans.delete(data.requestId))

// Returns the value for a line of an answer. The labels are those of questions.py.
function valueOf(line, field) {
  if (field.type === "array") {
    const labels = labelled(field.items ?? {}).has(line) ? [line] : line.split(/\s*,\s*/)
    return labels.map((label) => valueOf(label, field.items ?? {}))
  }
  if (field.type === "boolean") {
    if (!/^(yes|true|no|false)$/i.test(line)) throw new Error("the answer must be yes or no")
    return /^(yes|true)$/i.test(line)
  }
  if (field.type === "number" || field.type === "integer") {
    if (!line.trim() || Number.isNaN(Number(line))) throw new Error("the answer must be a number")
    return Number(line)
  }
  return labelled(field).get(line) ?? line
}

function labelled(field) {
  const titled = (field.oneOf ?? field.anyOf)?.map((option) => [option.title ?? option.const, option.const])
  return new Map(titled ?? field.enum?.map((value, index) => [field.enumNames?.[index] ?? value, value]))
}

async function answer({ handle, verdict, text }) {
  // The hook that reports a form runs a moment before the form opens.
  for (let waited = 0; !seen.has(handle) && waited < PATIENCE_MS; waited += 20) await sleep(20)
  const form = forms.get(handle)
  if (!form) return GONE
  let result = { action: "decline" }
  if (verdict !== "deny") {
    const fields = Object.entries(form.requestedSchema.properties)
    const lines = fields.length > 1 ? text.trim().split(/\s*\n\s*/) : [text]
    if (lines.length < fields.length || lines.length > Math.max(fields.length, 1)) {
      throw new Error(`the answer needs ${fields.length} lines`)
    }
    const content = Object.fromEntries(fields.map(([name, field], index) => [name, valueOf(lines[index], field)]))
    result = { action: "accept", content }
  }
  const { success } = await session.rpc.ui.handlePendingElicitation({ requestId: form.requestId, result })
  if (!success) return GONE
}

// An abort closes a permission's dialog, but leaves a form or a plan on the screen.
async function interrupt() {
  const { ui } = session.rpc
  // All go at once and in this order: a plan can be turned down only before the abort, and the model must not go on.
  await Promise.all([
    ...[...plans].map((requestId) => ui.handlePendingExitPlanMode({ requestId, response: { approved: false } })),
    session.abort(),
  ])
  for (const { requestId } of [...forms.values()]) {
    await ui.handlePendingElicitation({ requestId, result: { action: "cancel" } })
  }
}

// A large prompt could overflow the model's context. It is saved and named, as the input box does with a large paste.
async function prompt({ text }) {
  const bytes = Buffer.byteLength(text)
  if (bytes <= LARGEST_INLINE_BYTES) return session.send({ prompt: text })
  const folder = `${(await onScreen()).workspacePath}/files`
  const path = `${folder}/paste-${randomUUID()}.txt`
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  writeFileSync(path, text, { mode: 0o600 })
  const file = path.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)
  const about = `size="${(bytes / 1024).toFixed(1)} KB" lines="${text.split("\n").length}"`
  return session.send({ prompt: `<pasted_content file="${file}" ${about} />` })
}

// A command that leaves the conversation is waited for, so that the next prompt cannot reach the old one.
async function command({ text }) {
  const settled = new Promise((resolve) => setTimeout((settle = resolve), PATIENCE_MS))
  const { queued } = await session.rpc.commands.enqueue({ command: text })
  if (!queued) throw new Error("this session of Copilot takes no commands")
  if (LEAVES_CONVERSATION.test(text)) await settled
}

// Each open conversation has its own copy of this extension. Only that of the one on the screen takes orders.
function follow(foreground) {
  if (foreground === Boolean(stop)) return
  stop?.()
  stop = foreground ? serve({ prompt, command, interrupt, answer }) : null
  settle()
  report("extension") // it only wakes the watchdog
}

session.on("command.completed", () => settle())
session.connection.onNotification("session.lifecycle", ({ type, sessionId }) => {
  if (type === "session.foreground") follow(sessionId === session.sessionId)
})
follow((await onScreen()).sessionId === session.sessionId)
