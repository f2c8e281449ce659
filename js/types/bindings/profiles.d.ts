// The natives of the profilers, in `src/bindings/profiles/`. Lines and columns count from 1, and are 0 if unknown.

type ProfileFrame = [name: string, url: string, scriptId: number, place: [line: number, column: number]];

interface AllocationSite {
  id: number;
  frame: ProfileFrame;
  size: number;
  children: AllocationSite[];
}

interface CpuSamples {
  /** The call paths, which are numbered from 1. The caller 0 is the root. */
  paths: [caller: number, frame: ProfileFrame][];
  samples: [path: number, time: number][];
}

interface InternalBindings {
  profiles: {
    heapSnapshot(): Uint8Array[];
    startHeap(interval: number, depth: number, flags: number): boolean;
    stopHeap(): AllocationSite;
    startCpu(microseconds: number, maxSamples: number): object;
    stopCpu(sampler: object): CpuSamples;
  };
}
