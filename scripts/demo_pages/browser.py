"""The part of a conversation that only the browser can do, since it must not wait for the server.

A browser tab keeps, for each model, the secret that names its conversation, the messages that it has not yet seen
settled, and what is in the box. Gradio reloads the page after a lost connection, and these outlast that.
"""

from pydantic import BaseModel

from manyturn.scripts.demo_pages.conversations import Sent


class Page(BaseModel):
    """What the browser keeps and sends. `ended` has the secrets of the conversations that were started again."""

    model: str
    secret: str
    outbox: list[Sent]
    ended: list[str]


SCRIPT = """
<script>
(() => {
  const random = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  const unchanged = () => ({__type__: "update"});

  function page(model, change) {
    const kept = JSON.parse(sessionStorage.getItem(model)) ?? {model, secret: random(), outbox: [], ended: [], box: ""};
    change?.(kept);
    sessionStorage.setItem(model, JSON.stringify(kept));
    return kept;
  }

  const unsettled = (kept, receipt) => kept.outbox.filter(sent => !receipt?.settled.includes(sent.id));

  function post(model, text, receipt) {
    page(model, kept => kept.outbox.push({id: random(), text: text.toWellFormed(), seen: receipt?.last ?? ""}));
    return [`<p class="quiet">Sending: ${new Option(text.slice(0, 200)).innerHTML}</p>`, random()];
  }

  document.addEventListener("input", ({target}) => {
    const model = target.closest(".message-box")?.id;
    if (model) page(model, kept => kept.box = target.value);
  });

  // Gradio's own scrolling stops short when a long reply is drawn late.
  const toEnd = log => log.scrollTop = log.scrollHeight;
  const onceVisible = new ResizeObserver(entries => entries.forEach(({target}) => toEnd(target)));
  const drawn = new WeakMap();
  new MutationObserver(() => document.querySelectorAll(".transcript [role=log]").forEach(log => {
    const bubbles = log.querySelectorAll("[data-testid]");
    const end = `${bubbles.length} ${bubbles[bubbles.length - 1]?.textContent}`;
    if (!drawn.has(log)) onceVisible.observe(log);
    if (drawn.get(log) !== end) requestAnimationFrame(() => toEnd(log));
    drawn.set(log, end);
  })).observe(document.documentElement, {childList: true, characterData: true, subtree: true});

  window.manyturn = {
    request: model => ({...page(model), box: ""}),
    restore: model => page(model).box,
    send(model, text, receipt) {
      page(model, kept => kept.box = "");
      const isASecondEnter = !text && unsettled(page(model), receipt).length;
      return isASecondEnter ? ["", unchanged(), unchanged()] : ["", ...post(model, text ?? "", receipt)];
    },
    // The examples follow from the last reply, so they are out of date while another is awaited.
    click: (model, text, receipt) =>
      unsettled(page(model), receipt).length ? [unchanged(), unchanged()] : post(model, text, receipt),
    startAgain(model) {
      page(model, kept => {
        kept.ended.push(kept.secret);
        Object.assign(kept, {secret: random(), outbox: [], box: ""});
      });
      return ["", random()];
    },
    settle(model, receipt) {
      if (receipt?.reload) location.reload();
      let box = unchanged();
      page(model, kept => {
        const refused = kept.outbox.findLast(sent => receipt?.refused.includes(sent.id));
        if (refused?.text.trim() && !kept.box) box = kept.box = refused.text;
        kept.outbox = unsettled(kept, receipt);
        kept.ended = kept.ended.filter(secret => !receipt?.ended.includes(secret));
      });
      return box;
    },
  };
})();
</script>
"""


def call(function: str, model: str) -> str:
    """The `js` of an event that passes its inputs to one of the script's functions, for the `model`'s identity."""
    return f"(...inputs) => window.manyturn.{function}('{model}', ...inputs)"
