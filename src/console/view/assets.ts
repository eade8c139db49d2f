import { STYLES } from './styles.js'

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 20" fill="#14a394">
  <rect width="9" height="9" rx="2"/><rect x="11" width="9" height="9" rx="2" opacity=".6"/>
  <rect y="11" width="9" height="9" rx="2" opacity=".6"/><rect x="11" y="11" width="9" height="9" rx="2" opacity=".25"/>
</svg>`

/** The pages work without it. It keeps a part marked `data-live` fresh, and leaves forms and the focus alone. */
const SCRIPT = `
const live = () => document.querySelector('[data-live]')
while (live()) {
  await new Promise((resolve) => setTimeout(resolve, 2000))
  if (document.hidden || live().contains(document.activeElement)) continue
  const text = await fetch(live().dataset.live).then((response) => response.text(), () => '')
  const fresh = new DOMParser().parseFromString(text, 'text/html').getElementById(live().id)
  if (fresh) live().replaceWith(fresh)
}`

/** They are strings so that the compiler alone puts them in the package. */
export const ASSETS: Record<string, { readonly type: string; readonly text: string }> = {
  'console.css': { type: 'text/css', text: STYLES },
  'console.js': { type: 'text/javascript', text: SCRIPT },
  'icon.svg': { type: 'image/svg+xml', text: ICON },
}
