export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f6f7f8; --card: #fff; --stripe: #fafbfb; --line: #dfe3e6; --edge: #868f97; --text: #1a2126; --muted: #5b6670;
  --accent: #0b756a; --on-accent: #fff; --bar: #35ab9d; --mark: #6b4fc8;
  --good: #14683a; --warn: #85560a; --bad: #b3261e;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101417; --card: #181d21; --stripe: #1c2227; --line: #2c343a; --edge: #69747d; --text: #e4e8eb; --muted: #9aa5ae;
    --accent: #4fd1c1; --on-accent: #06221f; --bar: #2a9488; --mark: #b3a0f7;
    --good: #6fd79a; --warn: #ecc06b; --bad: #ff9088;
  }
}
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere }
h1, h2, h3 { margin: 0; line-height: 1.3; font-weight: 600 }
h1 { font-size: 22px } h2 { font-size: 16px } h3 { font-size: 14px }
p { margin: 0 }
a { color: var(--accent); text-underline-offset: 3px }
td a, h3 a { text-decoration: none; font-weight: 500 } a:hover { text-decoration: underline }
code, textarea, .value:not(.string) { font-family: var(--mono); font-size: 12.5px }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px } main:focus-visible { outline: 0 }
.skip { position: absolute; top: -60px; left: 8px; padding: 8px 12px; background: var(--card) } .skip:focus { top: 6px }
.muted, .hint { color: var(--muted) } .hint { font-size: 13px }

.wrap { max-width: 1180px; margin: 0 auto; padding: 0 24px }
.line { display: flex; flex-wrap: wrap; align-items: center; gap: 8px } .grow { flex: 1 } div.grow { min-width: 240px }
main.wrap, .stack, .card, fieldset { display: flex; flex-direction: column; gap: 16px; min-width: 0 }
main.wrap { padding-block: 24px 48px } .stack.tight { gap: 8px }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)); gap: 16px }
.card, .grid { background: var(--card); border: 1px solid var(--line); border-radius: 8px }
.card { padding: 20px } .narrow { max-width: 720px }
.top, .table-head { background: var(--card); border-bottom: 1px solid var(--line) }
.top .wrap { display: flex; align-items: center; gap: 24px; height: 48px }
.top a { color: var(--muted); text-decoration: none } .top .badge { margin-left: auto }
.top .brand { display: flex; align-items: center; gap: 8px; color: var(--text); font-weight: 600 }
.table-head { padding-top: 18px } .table-head h1 { margin-right: 8px }
.tabs { display: flex; flex-wrap: wrap; gap: 0 24px; margin-top: 6px }
.tabs a { padding: 10px 0; margin-bottom: -1px; color: var(--muted); text-decoration: none; border-bottom: 2px solid transparent }
.tabs a:hover, .tabs [aria-current=page] { color: var(--text) } .tabs [aria-current=page] { border-color: var(--accent); font-weight: 500 }
.choices { display: flex; flex-wrap: wrap; gap: 2px; padding: 2px; border-radius: 7px; background: var(--line) }
.choices a { padding: 3px 12px; border-radius: 5px; color: var(--text); text-decoration: none } .choices [aria-current=true] { background: var(--card); font-weight: 500 }

.plain { --tone: var(--muted) } .good { --tone: var(--good) } .warn { --tone: var(--warn) } .bad { --tone: var(--bad) }
.badge, .notice { background: color-mix(in srgb, var(--tone) 9%, var(--card)) }
.badge { padding: 2px 9px; border-radius: 99px; color: var(--tone); font-size: 12px; font-weight: 500; white-space: nowrap }
.notice { padding: 10px 14px; border: 1px solid color-mix(in srgb, var(--tone) 35%, var(--card)); border-radius: 6px }
.notice.warn { background: color-mix(in srgb, #f5b921 13%, var(--card)) }
.notice code { color: var(--tone) } .notice p { margin-top: 8px } .notice ol { margin: 4px 0 0; padding-left: 20px }
.empty { padding: 36px 24px; border: 1px dashed var(--edge); border-radius: 8px; color: var(--muted); text-align: center }
.figures { display: flex; flex-wrap: wrap; gap: 12px 44px; margin: 0 }
.figures dt { color: var(--muted); font-size: 12.5px } .figures dd { margin: 0; font-size: 17px; font-weight: 500 }

.grid { overflow-x: auto }
table { width: 100%; border-collapse: collapse }
th, td { padding: 8px 14px; text-align: left; white-space: nowrap }
th { background: var(--stripe); color: var(--muted); font-size: 12.5px; font-weight: 500 }
td { border-top: 1px solid var(--line) } tbody tr:hover { background: var(--stripe) }
.number { text-align: right; font-variant-numeric: tabular-nums }
.clip { max-width: 300px; overflow: hidden; text-overflow: ellipsis } .clip:has(.muted) { max-width: none }
.value { white-space: pre } h2 .value:not(.string) { font: inherit } main > h2 { margin: 8px 0 -6px } main > h2:first-child { margin-top: 0 }
.key { display: block; width: max-content; max-width: 480px; white-space: normal } :is(.key, h2) .value { white-space: pre-wrap }
.flow { min-width: 140px; white-space: normal } .flow .value { white-space: pre-wrap }
.versions table { table-layout: fixed; min-width: 860px } .versions td { overflow: hidden; vertical-align: top }
.versions tr:not(:has(strong)) td { border: 0 } .timeline { margin-top: 4px }
.versions th:nth-child(1) { width: 17% } .versions th:nth-child(3) { width: 236px } .versions th:nth-child(4) { width: 22% } .versions th:nth-child(5) { width: 130px }

fieldset { margin: 0; padding: 0; border: 0 }
input, select, textarea, button, .button { padding: 6px 10px; border: 1px solid var(--edge); border-radius: 6px; background: var(--card); color: inherit }
input, select, button, .button { height: 34px; max-width: 100%; font: inherit } textarea { width: 100%; resize: vertical }
input[type=checkbox] { flex: none; width: 16px; height: 16px; margin: 2px 0 0; vertical-align: -3px; accent-color: var(--accent) }
[aria-invalid] { border-color: var(--bad); outline-color: var(--bad) }
button, .button { padding-inline: 14px; font-weight: 500; text-decoration: none; white-space: nowrap; cursor: pointer }
button:hover, .button:hover { filter: brightness(.95); text-decoration: none }
.primary, .danger { border-color: transparent; background: var(--accent); color: var(--on-accent) } .danger { background: var(--bad) }
:is(input, select, button):disabled { opacity: .6; cursor: not-allowed }
.field { display: flex; flex-direction: column; align-items: start; gap: 4px } .field > div { align-self: stretch } .field > div:empty { display: none }
.field > label { font-weight: 500 } .field .notice { margin-top: 6px } .duration input, #maxVersions { width: 130px }
.check label { display: flex; gap: 8px } .check > div { margin-left: 24px }
.filters { align-items: end; gap: 12px } .filters .check { padding-bottom: 6px } .filters .grow input { width: 100% }
td input[list] { width: 100%; min-width: 140px }
summary { width: fit-content; color: var(--accent); cursor: pointer } details[open] > summary { margin-bottom: 12px }
form:has(#allowUpdate:checked) .risk { display: none }
progress { width: 100%; accent-color: var(--accent) }

svg { overflow: visible } svg text { fill: var(--muted); font-size: 12px }
.chart, .timeline, .axis { display: block; width: 100% }
.bar { fill: var(--bar) } .bar.older { opacity: .45 } .bar:hover { fill: var(--accent) }
.rule { stroke: var(--line) } .now { stroke: var(--text) }
.cutoff { --tone: var(--mark) } .cutoff.table { --tone: var(--bad) }
.cutoff line { stroke: var(--tone); stroke-width: 1.5; stroke-dasharray: 4 3 } .cutoff rect { fill: var(--tone); opacity: .06; pointer-events: none }
.cutoff text { fill: var(--tone); font-weight: 500; paint-order: stroke; stroke: var(--card); stroke-width: 4px }
.plot { padding: 4px 16px 0 44px; overflow-x: auto } .chart { min-width: 720px }
`
