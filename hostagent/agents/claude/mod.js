// hostagent's mod for Claude Code. It serves the orders of FifoChannel, and reports what no hook in the settings tells.
// A mod runs without Node, and reaches files and processes only through `$`.

// In these modes a classifier weighs each action against the prompts that were typed, and a mod's prompt is not one.
const CLASSIFIED = ["auto", "plan"]
// The milliseconds in which Claude Code refuses a prompt or a command. Carrying one out may take any time.
const REFUSAL = 1000
// The milliseconds after a failed turn in which Claude Code opens its menu of ways around a usage limit.
const OFFER = 10000
// The milliseconds between two looks at the cost during a turn. Claude Code tells of it only after the turn.
const METER = 1000

let run // the run's folder
let started
let mode
let isStopped = false // a person has pressed Esc, and has typed nothing since
let turn // of the main conversation
let failedAt = 0
let prompts = 0 // how many have been submitted
let entering // the latest prompt that this mod has submitted
let onWork = () => {}
let reported = Promise.resolve()
let noted = Promise.resolve()
let measured = Promise.resolve()
let ledger // the conversation's total at the last look, and when that total began
let spent = 0 // by this run
let stated // what was written last
const asked = new Map() // the tool calls that may get a dialog, by id
const dialogs = new Map() // the open ones, by the id of their call, oldest first

// Runs the run's hook. Hooks run one at a time, so that they are stored in order.
function report($, event, payload = {}) {
  const hook = () => $.process.run(["/bin/sh", `${run}/hook.sh`, event], { cwd: "/", stdin: JSON.stringify(payload) })
  return (reported = reported.then(hook).catch(() => {}))
}

function reportDialog($) {
  const [shown] = dialogs.values()
  return shown ? report($, "Dialog", shown.request) : report($, "DialogClosed")
}

// Writes the word for why prompts have to be typed now. channel.py reads it.
function noteTyping($) {
  const reason = () => (isStopped ? "stopped" : !mode || CLASSIFIED.includes(mode) ? "classified" : "no")
  return (noted = noted.then(() => $.fs.write(`${run}/channel.typing`, reason())).catch(() => {}))
}

// Adds what the conversation's total has grown by. A resume and a fork inherit a total, and /clear begins a new one.
function measure($) {
  const look = async () => {
    const { startedAt, cost, rateLimits } = await $.session.usage()
    if (ledger?.startedAt === startedAt) spent += Math.max(cost.usd - ledger.usd, 0)
    ledger = { startedAt, usd: cost.usd }
    const said = JSON.stringify([spent, rateLimits])
    if (said === stated || !(spent || rateLimits.length)) return
    // usage.py reads this file.
    const path = await $.fs.read(`${run}/mod/cost.path`)
    await $.fs.write(path, JSON.stringify({ usd: spent, limits: rateLimits, at: Date.now() }))
    stated = said
  }
  return (measured = measured.then(look).catch(() => {}))
}

async function meter($, during) {
  while (turn === during) {
    await $.clock.sleep(METER)
    await measure($)
  }
}

async function start($) {
  run = await $.env.get("HOSTAGENT_RUN")
  mode ??= (await $.state.get({ plugin: "engine", key: "mode" })).value
  await noteTyping($)
  // A reader that is also a writer never sees the end of the file. The empty line says that the FIFO is open.
  const lines = $.process.spawn({ argv: ["/bin/sh", "-c", 'exec <>"$0" && echo && exec cat', `${run}/channel`], cwd: "/" })
  await lines.next()
  serve($, lines).catch(() => {})
}

async function serve($, lines) {
  let rest = ""
  for await (const { text } of lines) {
    const paths = (rest + text).split("\n")
    rest = paths.pop()
    for (const path of paths) {
      const result = await obey($, path).catch((error) => `${error?.message || error}`)
      await $.fs.write(`${path}.done`, result ?? "ok").catch(() => {})
    }
  }
}

async function obey($, path) {
  const order = JSON.parse(await $.fs.read(path))
  if (order.do === "prompt") return prompt($, order.text)
  if (order.do === "command") return command($, order.text)
  if (order.do === "interrupt") return interrupt($)
  if (order.do === "answer") return answer($, order)
  return `the mod cannot ${order.do}`
}

async function prompt($, text) {
  prompts += 1
  await reported
  entering = $.prompt.submit({ text, asUser: true })
  const result = await Promise.race([entering, $.clock.sleep(REFUSAL)])
  // The transcript tells of a prompt that one of the user's own hooks has rejected.
  return isStopped ? result?.drop : undefined
}

async function command($, text) {
  const [, name, args] = text.trim().match(/^\/(\S*)\s*(.*)$/s)
  const working = new Promise((resolve) => (onWork = resolve))
  await Promise.race([$.command.run({ command: name, args }), working, $.clock.sleep(REFUSAL)])
}

// An abort moves a running shell command to the background, so each such task is stopped afterwards.
async function interrupt($) {
  await entering?.catch(() => {})
  const ended = turn
  if (!ended) return "gone"
  const over = new Promise((resolve) => (ended.onEnd = resolve))
  await $.turn.abort({ turnId: ended.id })
  await over
  for (const task_id of ended.tasks) await $.tool.call({ tool: "TaskStop", task_id })
  if (ended.isAborted) await reportAbort($, ended)
}

// A report that followed the next prompt would cancel that prompt's turn.
function reportAbort($, ended) {
  return prompts === ended.prompts ? report($, "Aborted") : undefined
}

function answer($, order) {
  const dialog = dialogs.get(order.handle)
  if (!dialog) return "gone"
  close($, order.handle, decide(dialog.request, order))
}

function decide({ tool_name, tool_input }, { verdict, text }) {
  const isChoice = tool_name === "AskUserQuestion"
  if (verdict === "deny" || (verdict === "text" && !isChoice)) {
    return { behavior: "deny", message: text || "The user has denied this." }
  }
  if (isChoice === (verdict === "allow")) throw new Error(`this question cannot be answered with ${verdict}`)
  // Claude Code ignores an answer to a plan or a question that has no `updatedInput`.
  if (!isChoice) return tool_name === "ExitPlanMode" ? { behavior: "allow", updatedInput: {} } : { behavior: "allow" }
  const { questions } = tool_input
  const replies = questions.length > 1 ? text.trim().split(/\s*\n\s*/) : [text]
  if (replies.length !== questions.length) throw new Error(`give ${questions.length} lines, one for each question`)
  const answers = Object.fromEntries(questions.map(({ question }, index) => [question, replies[index]]))
  return { behavior: "allow", updatedInput: { ...tool_input, answers } }
}

function close($, id, decision) {
  const dialog = dialogs.get(id)
  asked.delete(id)
  if (!dialog) return
  dialogs.delete(id)
  // The report goes first, or it could arrive after the next dialog of a subagent, or after the turn's end.
  reportDialog($).then(() => dialog.settle(decision))
}

// Keeps a permission request open beside its dialog, until hostagent, a person or one of the user's hooks answers.
async function hold($, e, next, handle) {
  const request = { handle, tool_name: e.tool_name, tool_input: e.tool_input, permission_mode: e.permission_mode }
  const settled = new Promise((settle) => dialogs.set(handle, { request, settle }))
  next.signal.addEventListener("abort", () => close($, handle))
  // A hook may take ten seconds, but the time in which it waits for a process does not count.
  const waiting = $.process.spawn({ argv: ["sleep", "2000000000"], cwd: "/" })
  waiting.next().catch(() => {})
  await reportDialog($)
  let theirs = {}
  next(e).then((result) => (theirs = result).decision && close($, handle), () => {})
  const decision = await settled
  waiting.return().catch(() => {})
  return decision && !theirs.decision ? { ...theirs, decision } : theirs
}

// The report of any tool's end closes hostagent's question, so a dialog that is still open is reported again.
async function afterTool($, e, next) {
  close($, e.tool_use_id)
  if (ledger && !turn) measure($) // a subagent works in the background
  const result = await next(e)
  if (dialogs.size) await reportDialog($)
  return result
}

async function typed($, e, next) {
  if (isStopped) {
    isStopped = false
    await noteTyping($)
  }
  return next(e)
}

export function register(on) {
  on("session.start", async ($, e, next) => {
    const result = await next(e)
    await (started ??= start($))
    report($, "Mode", { permission_mode: mode })
    return result
  })
  on("state.set", { plugin: "engine", key: "mode" }, async ($, e, next) => {
    mode = e.value
    if (run) noteTyping($).then(() => report($, "Mode", { permission_mode: mode }))
    return next(e)
  })
  on("session.state", ($, e, next) => {
    if (e.status !== "idle") onWork()
    return next(e)
  })

  // After a person's Esc, Claude Code refuses a mod's prompts and commands until somebody types one.
  on("session.stop", async ($, e, next) => {
    isStopped = true
    await noteTyping($)
    return next(e)
  })
  on("command.run", { origin: { kind: "composer" } }, ($, e, next) => {
    // That menu would stay open after the limit has reset. No setting turns it off.
    const isOffer = e.command === "rate-limit-options" && Date.now() - failedAt < OFFER
    failedAt = 0
    return isOffer ? {} : typed($, e, next)
  })
  on("prompt.submit", async ($, e, next) => {
    prompts += 1
    await reported
    return e.origin.kind === "composer" ? typed($, e, next) : next(e)
  })

  on("turn.start", async ($, e, next) => {
    if (!e.agentId) {
      turn = { id: e.turnId, prompts, tasks: [] }
      meter($, turn).catch(() => {})
      await measure($)
    }
    return next(e)
  })
  on("session.measure", async ($, e, next) => {
    if (ledger) await measure($)
    return next(e)
  })
  on("turn.complete", async ($, e, next) => {
    if (e.turnId === turn?.id) {
      const ended = Object.assign(turn, { isAborted: e.isAborted })
      turn = undefined
      if (e.reason === "error") failedAt = Date.now()
      for (const id of [...asked.keys()]) close($, id)
      if (ended.onEnd) ended.onEnd()
      else if (e.isAborted) noted.then(() => reportAbort($, ended))
    }
    return next(e)
  })

  // A permission request has no id of its own. A subagent's dialog stays hidden while a hook waits, so it is left to keys.
  on("tool.check", async ($, e, next) => {
    const result = await next(e)
    if (result.decision === "ask" && e.tool_use_id && !e.agentId) {
      asked.set(e.tool_use_id, JSON.stringify([e.tool, e.input]))
    }
    return result
  })
  on("classic.PermissionRequest", ($, e, next) => {
    const call = JSON.stringify([e.tool_name, e.tool_input])
    const [handle] = [...asked].findLast(([id, other]) => other === call && !dialogs.has(id)) ?? []
    return handle && !e.agent_id ? hold($, e, next, handle) : next(e)
  })
  // Only this event tells of a person's Yes. A web tool that has such a hook could not move to the background.
  on("tool.run", { tool: /^(?!Web)/ }, async ($, e, next) => {
    const during = turn
    close($, e.tool_use_id)
    const outcome = await next(e)
    if (outcome.result?.backgroundedByTurnAbort) during?.tasks.push(outcome.result.backgroundTaskId)
    return outcome
  })
  on("classic.PostToolUse", afterTool)
  on("classic.PostToolUseFailure", afterTool)
}
