// What every plugin of hostagent's shares: it serves the orders of channel.py's FifoChannel, and reports hooks.
// A launch copies this file next to the plugin. It runs on Node and on Bun.

import { spawn } from "node:child_process"
import { closeSync, constants, existsSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { Socket } from "node:net"

const RUN = process.env.HOSTAGENT_RUN

// What a handler returns if the question is no longer open.
export const GONE = "gone"

let reported = Promise.resolve()

// Runs the run's hook, and resolves when that has ended. Hooks run one at a time, so that they are stored in order.
export function report(event, payload = {}) {
  const hook = (resolve) => {
    const child = spawn("/bin/sh", [`${RUN}/hook.sh`, event], { stdio: ["pipe", "ignore", "ignore"] })
    child.on("error", resolve).on("close", resolve)
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  }
  return (reported = reported.then(() => new Promise(hook)).catch(() => {}))
}

// Resolves when every hook that has been reported so far has ended.
export const allReported = () => reported

// Returns whether some plugin of this run takes orders.
export function isServed() {
  try {
    closeSync(openSync(`${RUN}/channel`, constants.O_WRONLY | constants.O_NONBLOCK))
    return true
  } catch {
    return false
  }
}

// Carries out each order with the handler that its `do` names, one at a time. Returns a function that stops serving.
// A launch without a native channel has no FIFO, and nothing is served then.
// Node exits without that function being called. Bun does not.
export function serve(handlers) {
  if (!RUN || !existsSync(`${RUN}/channel`)) return () => {}
  let rest = Buffer.alloc(0)
  let served = Promise.resolve()
  // A reader that is also a writer never sees the end of the file.
  const close = follow(openSync(`${RUN}/channel`, constants.O_RDWR | constants.O_NONBLOCK), (bytes) => {
    rest = Buffer.concat([rest, bytes])
    for (let end; (end = rest.indexOf("\n")) >= 0; rest = rest.subarray(end + 1)) {
      const path = rest.subarray(0, end).toString()
      served = served.then(() => obey(path, handlers)).catch(() => {})
    }
  })
  // The results come first: hostagent takes a FIFO that closes without one for an order that is lost.
  return () => void (served = served.then(close).catch(() => {}))
}

// Passes on what arrives in a FIFO, and returns a function that closes the FIFO. The waiting is done in the event loop:
// a file stream would wait in a thread, which keeps Node from exiting. Bun has no socket for a FIFO.
function follow(fd, take) {
  if (!globalThis.Bun) {
    const socket = new Socket({ fd, readable: true, writable: false })
    socket.on("data", take).on("error", () => {}).unref()
    return () => socket.destroy()
  }
  const reader = Bun.file(fd).stream().getReader()
  const next = () => reader.read().then(({ done, value }) => done || (take(value), void next()), () => {})
  next()
  return () => reader.cancel().finally(() => closeSync(fd))
}

async function obey(path, handlers) {
  let result
  try {
    const order = JSON.parse(readFileSync(path, "utf8")) // an order that was withdrawn has no file
    if (!Object.hasOwn(handlers, order.do)) throw new Error(`the plugin cannot ${order.do}`)
    result = (await handlers[order.do](order)) === GONE ? GONE : "ok"
  } catch (error) {
    result = `${error?.message || error}`
  }
  writeFileSync(`${path}.new`, result, { mode: 0o600 })
  renameSync(`${path}.new`, `${path}.done`)
}
