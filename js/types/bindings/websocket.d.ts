// The natives of WebSockets, and the interfaces between the layers above them.

/**
 * Called with what arrives on a socket, by kind:
 * 0: a message, or a whole frame if the socket passes frames.
 * 1: the peer's Close frame, with its reason and its code.
 * 2: all that was sent has been written, after `hasRoom` returned false.
 * 3: the end, with what went wrong, if anything did, and the code that the peer was told. Nothing follows.
 */
type OnSocketArrival = (kind: 0 | 1 | 2 | 3, value: any, code: number | undefined) => void;

/** What carries a WebSocket's messages: a connection, or the other half of a pair. */
interface MessageLink {
  /** Nothing arrives before this call. */
  listen(receiver: MessageReceiver): void;
  /** The bytes are lent for the length of the call. */
  send(data: string | Uint8Array): void;
  /** Sends a Close frame. */
  close(code: number | undefined, reason: string): void;
  /** Ends the link with no Close frame. */
  abandon(): void;
  readonly bufferedAmount: number;
  /** In place of `listen`: passes all that arrives on this link or on a client's connection to the other. */
  joinTo(connection: InstanceType<typeof import('internal/websocket/connection').Connection>): void;
}

interface MessageReceiver {
  /** Bytes fill their buffer, which is the receiver's to keep. */
  onMessage(data: string | Uint8Array): void;
  /** The peer has sent its Close frame. The link ends once the receiver has sent one too. */
  onClose(code: number | undefined, reason: string): void;
  onFlushed?(): void;
  /** A fault without a `code` is a connection that was lost. */
  onEnd(fault: string | undefined, code?: number): void;
}

/** What a response with the status 101 does with the client's connection. */
interface SocketUpgrade {
  /** The value of `response.webSocket`. */
  readonly webSocket: object | null;
  readonly passesFrames?: boolean;
  /** In seconds. Zero means never, and the default is the server's. */
  readonly idleTimeout?: number;
  /** Throws if the upgrade cannot be used, or cannot be used again. */
  claim(): void;
  /** Takes the connection, or nothing if the client has left. */
  attach(connection: InstanceType<typeof import('internal/websocket/connection').Connection> | undefined): void;
}

interface InternalBindings {
  websocket: {
    newKey(): string;
    acceptKey(key: string): string;
    /** Takes over the connection of a response with the status 101. */
    adopt(body: NativeDownload | NativeServiceBody, onArrival: OnSocketArrival): number;
    /** Answers a request. Gives no id if nobody wants the response any more. */
    accept(
      key: number,
      headers: string,
      passesFrames: boolean,
      idleTimeout: number | undefined,
      onArrival: OnSocketArrival,
    ): number | undefined;
    setReading(id: number, isReading: boolean): void;
    send(id: number, data: string | Uint8Array): void;
    sendFrames(id: number, chunks: Uint8Array[]): void;
    /** False if the caller should wait for a flush before it sends more. */
    hasRoom(id: number): boolean;
    bufferedAmount(id: number): number;
    failIfOverBuffer(id: number, bytes: number): void;
    close(id: number, code: number | undefined, reason: string): void;
    abandon(id: number): void;
    /** Closes the socket, and nothing more arrives. */
    discard(id: number): void;
  };
}
