// The natives of src/bindings/net/tls. Certificates are DER, private keys are PKCS #8, and algorithms are IANA's numbers.

type NativeTlsContext = { readonly brand: 'context' };
type NativeTlsSession = { readonly brand: 'session' };
type SavedTlsSession = { readonly brand: 'saved' };

interface TlsAgreement {
  protocol: string;
  suite: number;
  group?: number;
  alpn?: string;
  resumed: boolean;
  ocspResponse?: Uint8Array;
}

interface InternalBindings {
  tls: {
    authorities(areExtra: boolean): Uint8Array[];
    readKey(pem: Uint8Array, passphrase: string | undefined): Uint8Array;
    readPfx(der: Uint8Array, passphrase: string | undefined): [key: Uint8Array, certificates: Uint8Array[]];
    isCertificateFor(certificate: Uint8Array, host: string): boolean;
    chainOf(context: NativeTlsContext): Uint8Array[];
    createContext(options: {
      chains: Uint8Array[][];
      keys: Uint8Array[];
      authorities: Uint8Array[] | undefined;
      revocationLists: Uint8Array[];
      allowsPartialChain: boolean;
      suites: number[];
      groups?: number[];
    }): NativeTlsContext;
    connect(
      context: NativeTlsContext,
      options: {
        serverName?: string;
        alpn: Uint8Array[];
        session?: SavedTlsSession;
        logsKeys: boolean;
        wantsOcsp: boolean;
      },
    ): NativeTlsSession;
    serve(): NativeTlsSession;
    readHello(session: NativeTlsSession): [serverName: string | undefined, protocols: Uint8Array[]] | undefined;
    accept(
      session: NativeTlsSession,
      context: NativeTlsContext,
      named: NativeTlsContext,
      options: {
        alpn: Uint8Array[];
        requestsCertificate: boolean;
        requiresCertificate: boolean;
        prefersOwnOrder: boolean;
        ticketKeys?: Uint8Array;
        ticketScope: string;
        ticketSeconds: number;
        logsKeys: boolean;
        ocspResponse?: ArrayBufferView;
      },
    ): void;
    refuseProtocols(session: NativeTlsSession): never;
    receive(session: NativeTlsSession, records: Uint8Array): void;
    takeRecords(session: NativeTlsSession): Uint8Array | undefined;
    handshake(session: NativeTlsSession): boolean;
    /** Gives zero after the peer's close_notify, and undefined if more records are needed. */
    read(session: NativeTlsSession, target: Uint8Array): number | undefined;
    write(session: NativeTlsSession, chunks: Uint8Array[]): number;
    shutdown(session: NativeTlsSession): void;
    close(session: NativeTlsSession): void;
    judgePeer(session: NativeTlsSession): [chain: Uint8Array[], failure: (Error & { code: string }) | undefined];
    describe(session: NativeTlsSession): TlsAgreement;
    ownCertificate(session: NativeTlsSession): Uint8Array | undefined;
    takeKeyLines(session: NativeTlsSession): string[];
    takeSessions(session: NativeTlsSession): SavedTlsSession[];
    exportKeyingMaterial(
      session: NativeTlsSession,
      length: number,
      label: string,
      context?: ArrayBufferView,
    ): Uint8Array;
  };
}
