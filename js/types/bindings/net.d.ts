// The natives of src/bindings/net. An attempt that would block returns undefined.

type NativeSocket = { readonly brand: 'socket' };

type ParsedHead = [length: number, minorVersion: number, methodOrStatus: any, targetOrReason: string, fields: string[]];

/** What carries a `net.Socket`'s bytes. It takes one write or shutdown at a time. */
interface Transport {
  receiver: TransportReceiver;
  setReading(reading: boolean): void;
  /** `done` may be called at once. */
  write(chunks: Uint8Array[], done: (error?: Error) => void): void;
  shutdown(done: (error?: Error) => void): void;
  close(): void;
  setReferenced(referenced: boolean): void;
  /** The context in which to call the receiver, for a transport that the loop calls directly. */
  setContext?(context: AsyncContext): void;
  address(ofPeer: boolean): { address: string; family: string; port: number } | undefined;
  /** Returns whether there is a TCP socket to take the option. */
  setOption(name: string, value: number): boolean;
}

interface TransportReceiver {
  /** The bytes are lent for the length of the call. */
  onBytes(bytes: Uint8Array): void;
  onEnd(): void;
  onError(error: Error): void;
  /** A long write has advanced. */
  onProgress(): void;
}

interface InternalBindings {
  net: {
    /**
     * Gives no socket if the attempt takes `timeout` milliseconds. Time spent waiting at the limit on sockets does not
     * count.
     */
    connect(
      ip: string,
      port: number,
      timeout: number | undefined,
      localIp: string | undefined,
      localPort: number,
      done: (error: any, socket?: NativeSocket) => void,
    ): number;
    connectUnix(path: string, done: (error: any, socket: NativeSocket) => void): number;
    listen(ip: string, port: number, backlog: number, ipv6Only: boolean, reusePort: boolean): NativeSocket;
    listenUnix(path: string, backlog: number, addedMode: number): NativeSocket;
    watch(socket: NativeSocket, onReady: (forWriting: boolean) => void): void;
    /** Calls `onReady(false)` in the next turn. */
    notify(socket: NativeSocket): void;
    accept(listener: NativeSocket): NativeSocket | undefined;
    read(socket: NativeSocket, target: Uint8Array): number | undefined;
    write(socket: NativeSocket, chunks: Uint8Array[]): number | undefined;
    shutdown(socket: NativeSocket): void;
    close(socket: NativeSocket): void;
    address(socket: NativeSocket, ofPeer: boolean): [ip: string, port: number] | undefined;
    setOption(socket: NativeSocket, name: string, value: number): boolean;
    descriptorNumber(socket: NativeSocket): number;
    openUdp(isIpv6: boolean): NativeSocket;
    bindUdp(socket: NativeSocket, ip: string, port: number): void;
    /** Without an address, disconnects. */
    connectUdp(socket: NativeSocket, ip: string | undefined, port: number): void;
    sendDatagram(
      socket: NativeSocket,
      chunks: ArrayBufferView[],
      ip: string | undefined,
      port: number,
    ): number | undefined;
    receiveDatagram(socket: NativeSocket, target: Uint8Array): [length: number, ip: string, port: number] | undefined;
    setUdpOption(socket: NativeSocket, name: string, value: number): void;
    udpBufferSizes(socket: NativeSocket): [receiving: number, sending: number];
    multicast(
      socket: NativeSocket,
      action: string,
      group: string | undefined,
      networkInterface: string | undefined,
    ): void;
    parseIp(text: string): [shortest: string, hex: string] | undefined;
    /** Both give a socket on a new descriptor, and leave the original open. */
    openDescriptor(fd: number): NativeSocket;
    copy(socket: NativeSocket): NativeSocket;
  };
  dns: {
    lookup(host: string, family: number, hints: number, done: (error: any, addresses: string[]) => void): number;
    lookupService(ip: string, port: number, done: (error: any, names: [host: string, service: string]) => void): number;
    nameServers(): string[];
    /** Gives no answer after `timeout` milliseconds. */
    query(
      ip: string,
      port: number,
      localIp: string | undefined,
      message: Uint8Array,
      timeout: number,
      done: (error: any, answer?: Uint8Array) => void,
    ): number;
  };
  http: {
    parseRequest(source: Uint8Array, start: number, limit: number): ParsedHead | undefined;
    parseResponse(source: Uint8Array, start: number, limit: number): ParsedHead | undefined;
    parseTrailers(source: Uint8Array, start: number, limit: number): [length: number, fields: string[]] | undefined;
  };
}
