// hostagent's extension for Copilot. It carries out the orders of the native channel.
// It asks for no handler of permissions, because Copilot would then stop at a dialog of consent at each start.

import { joinSession } from "@github/copilot-sdk/extension"
import { GONE, report, serve } from "./channel.mjs"

const COMMAND_PATIENCE_MS = 3000

const session = await joinSession()
let stop = null // set while orders are taken
let settle = () => {} // ends the wait for a command
const forms = new Map() // the open questions, by their tool call, which is how the transcript names them
session.on("elicitation.requested", ({ data }) => forms.set(data.toolCallId ?? data.requestId, data))
session.on("elicitation.completed", ({ data }) => {
  for (const [call, form] of forms) if (form.requestId === data.requestId) forms.delete(call)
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
  const [openForms, openPlans] = [[...forms.values()], [...plans]]
  await session.abort()
  for (const { requestId } of openForms) {
    await session.rpc.ui.handlePendingElicitation({ requestId, result: { action: "cancel" } })
  }
  for (const requestId of openPlans) {
    await session.rpc.ui.handlePendingExitPlanMode({ requestId, response: { approved: false } })
  }
}

// Returns once the command has had its effect, so that the next prompt cannot reach a conversation that it leaves.
async function command({ text }) {
  const settled = new Promise((resolve) => setTimeout((settle = resolve), COMMAND_PATIENCE_MS))
  const { queued } = await session.rpc.commands.enqueue({ command: text })
  if (!queued) throw new Error("this session of Copilot takes no commands")
  if (!/^\/(exit|quit|restart)\b/.test(text)) await settled // these end the extension before it could give a result
}

// Each open conversation has its own copy of this extension. Only that of the one on the screen takes orders.
function follow(foreground) {
  if (foreground === Boolean(stop)) return
  stop?.()
  stop = foreground ? serve({ prompt: ({ text }) => session.send({ prompt: text }), command, interrupt, answer }) : null
  settle()
  report("extension") // it only wakes the watchdog
}

session.on("command.completed", () => settle())
session.on("session.idle", () => settle())
// An extension's session has no method for these two messages of the protocol.
session.connection.onNotification("session.lifecycle", ({ type, sessionId }) => {
  if (type === "session.foreground") follow(sessionId === session.sessionId)
})
follow((await session.connection.sendRequest("session.getForeground", {})).sessionId === session.sessionId)
