// hostagent's plugin for OpenCode's terminal interface. It carries out the orders of the native channel.
// Only the interface knows which conversation is on the screen, and which agent and model a person has selected.

import { createEffect, getOwner } from "solid-js"
import { GONE, report, serve } from "./hostagent-channel.mjs"

// The plugin API does not offer the selection. It is among the contexts of the input box.
function findSelection() {
  const contexts = getOwner()?.context ?? {}
  return Reflect.ownKeys(contexts)
    .map((key) => contexts[key])
    .find((context) => context?.agent?.current && context.model?.variant?.current)
}

async function checked(request) {
  const { data, error } = await request
  if (error) throw new Error(error.data?.message ?? error.message ?? JSON.stringify(error))
  return data
}

async function tui(api) {
  let selection
  let shown // the conversation of the input box, or undefined on the home screen
  let stop

  // Returns what the input box would send with a prompt. The home screen first gets a conversation.
  async function address() {
    const agent = selection.agent.current().name
    const { providerID, modelID } = selection.model.current()
    const variant = selection.model.variant.current()
    if (!shown) {
      shown = (await checked(api.client.session.create({ agent, model: { providerID, id: modelID, variant } }))).id
      api.route.navigate("session", { sessionID: shown })
    }
    return { sessionID: shown, agent, model: { providerID, modelID }, variant }
  }

  async function prompt({ text }) {
    await checked(api.client.session.promptAsync({ ...(await address()), parts: [{ type: "text", text }] }))
  }

  async function command({ text }) {
    const [, name, rest] = text.trim().match(/^\/?(\S*)\s*(.*)$/s)
    if ((await checked(api.client.command.list())).some((known) => known.name === name)) {
      const { model, ...to } = await address()
      const request = { ...to, model: `${model.providerID}/${model.modelID}`, command: name, arguments: rest }
      // The response comes only at the end of the turn.
      const toast = (error) => api.ui.toast({ variant: "error", message: error.message })
      return void checked(api.client.session.command(request)).catch(toast)
    }
    const entry = api.keymap
      .getCommandEntries({ visibility: "reachable", namespace: "palette" })
      .find(({ command }) => command.slashName === name || command.slashAliases?.includes(name))
    if (!entry) throw new Error(`OpenCode has no command /${name} on this screen`)
    if (rest) throw new Error(`OpenCode's /${name} takes no arguments`)
    // The result is written first, because the command may end OpenCode.
    setTimeout(() => api.keymap.dispatchCommand(entry.command.name))
  }

  // An abort leaves its turn's dialogs on the screen, a subagent's too.
  async function interrupt() {
    const { permission, question, session } = api.client
    if (shown) await checked(session.abort({ sessionID: shown }))
    for (const { id } of await checked(permission.list())) await permission.reply({ requestID: id, reply: "reject" })
    for (const { id } of await checked(question.list())) await question.reject({ requestID: id })
  }

  async function answer({ handle: requestID, verdict, text }) {
    const { permission, question } = api.client
    const asked = (await checked(question.list())).find(({ id }) => id === requestID)
    let request
    if (!asked) {
      if (!requestID.startsWith("per")) return GONE
      const reply = verdict === "allow" ? "once" : "reject"
      request = permission.reply({ requestID, reply, message: text || undefined })
    } else if (verdict === "deny") {
      request = question.reject({ requestID })
    } else {
      const lines = asked.questions.length > 1 ? text.trim().split(/\s*\n\s*/) : [text]
      if (lines.length !== asked.questions.length) throw new Error(`the answer needs ${asked.questions.length} lines`)
      request = question.reply({ requestID, answers: lines.map((line) => [line]) })
    }
    if ((await request).response?.status === 404) return GONE
    await checked(request)
  }

  // Both slots are inside the input box. The box takes a resumed conversation's agent and model from its messages.
  function watch(_, { session_id: id } = {}) {
    shown = id
    selection = findSelection() ?? selection
    createEffect(() => {
      const restored = !id || api.state.session.messages(id).length > 0
      if (stop || !restored || !api.state.ready || !selection?.agent.current() || !selection.model.current()) return
      stop = serve({ prompt, command, interrupt, answer })
      report("note")
    })
    return null
  }

  api.slots.register({ slots: { home_prompt_right: watch, session_prompt_right: watch } })
  api.lifecycle.onDispose(() => stop?.())
}

export default { id: "hostagent", tui }
