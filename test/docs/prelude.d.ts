// What a page's examples may use without declaring it. A page's own declaration of a name hides the one here.
declare const orders: typeof import('./example.js').orders
declare const store: typeof import('./example.js').store
declare const repo: typeof import('./example.js').repo
declare const key: typeof import('./example.js').key
