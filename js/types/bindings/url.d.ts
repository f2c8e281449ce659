// The natives that parse URLs, query strings and domain names.

interface InternalBindings {
  url: {
    parse(input: string, base?: string): string | undefined;
    parseQuery(query: string): [name: string, value: string][];
    domainToASCII(domain: string): string;
    domainToUnicode(domain: string): string;
  };
}
