// The natives behind HTMLRewriter, in `src/bindings/html_rewriter`.

type NativeTransform = { readonly brand: 'NativeTransform' };
type HTMLHandlerName = 'element' | 'doctype' | 'comments' | 'text' | 'end';

/** One call of `on`, or of `onDocument` if it has no selector. `owner` is the `this` of its handlers. */
type HTMLRule = { selector: string | undefined; owner: object } & Record<HTMLHandlerName, Function | undefined>;

/** `rules` are indices. An end tag has the number of its element: tokens are numbered from zero. */
type HTMLToken =
  | [kind: 'element', rules: number[], [name: string, namespace: string, attributes: string[], hasEndTag: boolean]]
  | [kind: 'endTag', rules: number[], [name: string, element: number, offset: number]]
  | [kind: 'text', rules: number[], [text: string, isLast: boolean]]
  | [kind: 'comments', rules: number[], text: string]
  | [kind: 'doctype', rules: number[], [name?: string, publicId?: string, systemId?: string]]
  | [kind: 'end', rules: number[], undefined];

/** Four items for each edit: the token's number, the action, a text, and an attribute's value or whether it is HTML. */
type HTMLEdits = (number | string | boolean)[];

interface InternalBindings {
  html_rewriter: {
    checkSelector(selector: string): void;
    checkEdit(charset: string, action: 'tagName' | 'setAttribute' | 'text', text: string): void;
    open(rules: HTMLRule[], charset: string): NativeTransform;
    read(transform: NativeTransform, piece: Uint8Array | undefined): HTMLToken[];
    write(transform: NativeTransform, edits: HTMLEdits): Uint8Array;
    close(transform: NativeTransform): void;
  };
}
