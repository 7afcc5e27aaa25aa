// hostagent's plugin for OpenCode's terminal interface, on either channel. It keeps the input box within reach.

async function tui(api) {
  // These work however the user has rebound Enter and Escape. Few bind these keys, which terminals often keep.
  api.keymap.registerLayer({
    bindings: [
      { key: "f11", cmd: "prompt.submit" },
      { key: "f10", cmd: "session.interrupt" },
    ],
  })
  // At a usage limit, an offer of a subscription covers the input box until somebody closes it.
  let covered = false
  api.event.on("session.status", ({ properties: { status } }) => {
    if (status.type !== "retry") covered = api.ui.dialog.open
    else if (status.action && !covered) setTimeout(() => api.ui.dialog.clear())
  })
}

export default { id: "hostagent-keys", tui }
