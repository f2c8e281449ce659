// The natives for source maps, in `src/bindings/source_maps`. Lines and columns count from zero.

interface InternalBindings {
  source_maps: {
    isEnabled(): boolean;
    coversPackages(): boolean;
    setEnabled(enabled: boolean, inPackages?: boolean): void;
    hasMap(script: string): boolean;
    original(script: string, line: number, column: number): [file: string, line: number, column: number] | undefined;
    originalLine(file: string, line: number): string | undefined;
  };
}
