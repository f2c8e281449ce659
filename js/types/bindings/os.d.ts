// The natives behind node:os.

interface InternalBindings {
  os: {
    errnoConstants(): [name: string, errno: number][];
    signalConstants(): [name: string, signal: number][];
    uname(): [type: string, hostname: string, release: string, version: string, machine: string];
    /** The text of a file in /proc. */
    report(name: 'cpuinfo' | 'loadavg' | 'meminfo' | 'stat' | 'uptime'): string;
    cpuSpeed(index: number): number;
    interfaces(): [name: string, address: object][];
    user(): [uid: number, gid: number, nameHomeAndShell: (Uint8Array | undefined)[]];
    getPriority(pid: number): number;
    setPriority(pid: number, priority: number): void;
  };
}
