//! One HTTP connection: opening it, and then writing a request while its response is read.

use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures_lite::FutureExt;
use futures_lite::future::Boxed;
use hyper::Method;

use super::framing::BodyFraming;
use super::read_buffer::ReadBuffer;
use super::{ClientRequest, HttpError, ResponseHead};
use crate::net::websocket::UpgradedStream;
use crate::net::{ByteStream, IpFamily, NetAccess, QuotaToken, TcpStream, dial, lookup, tls};
use crate::permissions::Denied;
use crate::sched;

/// The most that a response's head may hold.
pub const MAX_HEAD_BYTES: usize = 64 << 10;
pub const MAX_HEADERS: usize = 256;

/// How long one address has to itself before the next is tried as well: RFC 8305's advice.
const HEAD_START: Duration = Duration::from_millis(250);
/// How much longer an attempt may take if the program has no spare socket, so that trying the next address means
/// abandoning this attempt.
const EXTRA_ATTEMPT_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq)]
pub struct HttpOrigin {
    pub secure: bool,
    /// A name, or an address without brackets.
    pub host: String,
    pub port: u16,
}

pub struct Connection {
    pub origin: HttpOrigin,
    tcp: TcpStream,
    /// `tcp`, or TLS over it.
    stream: Pin<Box<dyn ByteStream>>,
    input: ReadBuffer,
    sending: Sending,
    /// The rest of the response.
    framing: BodyFraming,
    /// Whether both sides are willing to go on after this exchange.
    keeps_alive: bool,
}

/// How far the writing of a request has come.
enum Sending {
    InProgress(ClientRequest),
    Complete,
    /// A write has failed. The server may have answered before it closed, so the response is still read. The request is
    /// kept if none of it was written.
    Refused(Option<ClientRequest>),
    /// The request's body has failed, and with it the exchange.
    Aborted,
}

/// The quota tokens that a new connection waits for before its connect timeout starts.
pub struct Admission {
    /// Counts the resolver's socket first, and then the connection's.
    socket: QuotaToken,
    lookup: QuotaToken,
}

impl Admission {
    pub async fn new(socket: QuotaToken, origin: &HttpOrigin, access: &NetAccess) -> io::Result<Self> {
        let is_name = origin.host.parse::<IpAddr>().is_err();
        let lookup = if is_name { access.admit_lookup(&origin.host).await? } else { None };
        Ok(Self { socket, lookup })
    }
}

impl Connection {
    pub async fn open(
        origin: &HttpOrigin,
        tls: Option<&tls::TlsClient>,
        access: &NetAccess,
        admission: Admission,
    ) -> Result<Self, HttpError> {
        let token = admission.socket.clone();
        let tcp = dial_any(&resolve(&origin.host, admission).await?, origin.port, access, token).await?;
        tcp.socket().set_nodelay(true)?;
        let stream: Pin<Box<dyn ByteStream>> = match tls {
            Some(tls) => Box::pin(tls.connect(&origin.host, tcp.clone()).await?),
            None => Box::pin(tcp.clone()),
        };
        Ok(Self {
            origin: origin.clone(),
            tcp,
            stream,
            input: ReadBuffer::default(),
            sending: Sending::Complete,
            framing: BodyFraming::ENDED,
            keeps_alive: true,
        })
    }

    /// Starts to write a request, and returns the head of its response.
    pub fn send(&mut self, request: ClientRequest) -> impl Future<Output = Result<ResponseHead, HttpError>> {
        let answers_head = request.method == Method::HEAD;
        self.keeps_alive = !request.closes;
        self.sending = Sending::InProgress(request);
        async move {
            loop {
                let known = self.input.unused().len();
                if self.receive().await? == 0 {
                    return Err(HttpError::Closed);
                }
                // A head that trickles in is parsed once for each line, and not for each byte.
                let input = self.input.unused();
                if known > 0 && input.len() < MAX_HEAD_BYTES && !input[known..].contains(&b'\n') {
                    continue;
                }
                if let Some((head, size)) = ResponseHead::parse(input, answers_head)? {
                    self.input.use_with(|input| *input = &input[size..]);
                    self.framing = head.framing;
                    self.keeps_alive &= head.keeps_alive;
                    return Ok(head);
                }
            }
        }
    }

    /// Whether any byte of a response has arrived whose head is not complete.
    pub fn has_partial_head(&self) -> bool {
        !self.input.unused().is_empty()
    }

    /// The request of an exchange that has failed, if none of it was written.
    pub fn take_unsent(&mut self) -> Option<ClientRequest> {
        if let Sending::Refused(request) = &mut self.sending { request.take() } else { None }
    }

    /// The next piece of the response's body among the bytes that have been received. It is empty if there is none.
    pub fn next_piece(&mut self) -> Result<&[u8], HttpError> {
        self.input.use_with(|input| self.framing.next(input))
    }

    pub fn has_body_ended(&self) -> bool {
        self.framing == BodyFraming::ENDED
    }

    /// Waits for more of the response's body, or for its end.
    pub async fn receive_body(&mut self) -> Result<(), HttpError> {
        match (self.receive().await?, self.framing) {
            (1.., _) => {}
            (0, BodyFraming::UntilClosed) => self.framing = BodyFraming::ENDED,
            (0, _) => return Err(HttpError::Closed),
        }
        Ok(())
    }

    /// Goes on writing the request until `future` is ready.
    pub async fn send_during<T>(&mut self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        poll_fn(|cx| {
            self.poll_sending(cx);
            future.as_mut().poll(cx)
        })
        .await
    }

    /// Readies the connection for another request. False unless both messages of the last exchange are complete,
    /// nothing has followed them, and neither side asked to close.
    pub fn make_idle(&mut self) -> bool {
        let cx = &mut Context::from_waker(Waker::noop());
        self.poll_sending(cx);
        self.input.shrink();
        self.keeps_alive
            && matches!(self.sending, Sending::Complete)
            && self.has_body_ended()
            && self.input.unused().is_empty()
            // TLS may hold bytes, or the end of the stream, that have already left the socket.
            && self.stream.as_mut().poll_read(cx, &mut [0]).is_pending()
    }

    /// Whether the server has neither closed this idle connection nor sent unrequested data.
    pub fn is_quiet(&self) -> bool {
        // Ask the kernel, since the netpoller may not have seen the event yet.
        self.tcp.socket().peek(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// Closes the connection, and keeps its place in the count of sockets for another.
    pub fn into_token(self) -> QuotaToken {
        self.tcp.token()
    }

    /// Hands the connection over to the protocol that a 101 has switched to.
    pub fn into_upgraded(self) -> UpgradedStream {
        UpgradedStream { early: self.input.unused().into(), stream: self.stream }
    }

    /// Goes on writing the request until bytes arrive. Returns how many, which is zero at the stream's end.
    async fn receive(&mut self) -> Result<usize, HttpError> {
        poll_fn(|cx| {
            self.poll_sending(cx);
            if matches!(self.sending, Sending::Aborted) {
                return Poll::Ready(Err(HttpError::Aborted));
            }
            Poll::Ready(Ok(ready!(self.input.poll_fill(cx, self.stream.as_mut()))?))
        })
        .await
    }

    fn poll_sending(&mut self, cx: &mut Context) {
        let Sending::InProgress(request) = &mut self.sending else { return };
        let Poll::Ready(outcome) = request.poll_write(cx, self.stream.as_mut()) else { return };
        self.sending = match (outcome, std::mem::replace(&mut self.sending, Sending::Complete)) {
            (Ok(()), _) => Sending::Complete,
            (Err(HttpError::Aborted), _) => Sending::Aborted,
            (Err(_), Sending::InProgress(request)) if !request.has_begun() => Sending::Refused(Some(request)),
            (Err(_), _) => Sending::Refused(None),
        };
    }
}

async fn resolve(host: &str, admission: Admission) -> Result<Vec<IpAddr>, HttpError> {
    if let Ok(address) = host.parse() {
        return Ok(vec![address]);
    }
    let host = host.to_owned();
    let looking_up = async move {
        let _tokens = (admission.socket, admission.lookup);
        lookup(&host, IpFamily::Any, 0)
    };
    Ok(sched::spawn("lookup", looking_up).await?)
}

/// Dials the addresses with staggered starts and returns the first connection to be made, so that a network with
/// broken IPv6 costs only a moment.
async fn dial_any(
    addresses: &[IpAddr],
    port: u16,
    access: &NetAccess,
    token: QuotaToken,
) -> Result<TcpStream, HttpError> {
    let mut untried = addresses.iter().map(|&address| SocketAddr::new(address, port));
    let mut attempts = Vec::<(SocketAddr, Boxed<_>)>::new();
    let mut failure = None;
    let mut next = sched::sleep_until(0);
    let mut is_in_extra_time = false;
    poll_fn(|cx| {
        loop {
            let mut connected = None;
            attempts.retain_mut(|(address, attempt)| {
                match attempt.poll(cx) {
                    Poll::Ready(Ok(stream)) => connected = Some(stream),
                    // Keep the earlier error: why a permitted address failed says more than that another is denied.
                    Poll::Ready(Err(source)) if failure.is_some() && Denied::of(&source).is_some() => {}
                    Poll::Ready(Err(source)) => {
                        failure = Some(HttpError::Connect { address: *address, source })
                    }
                    Poll::Pending => return true,
                }
                false
            });
            if let Some(stream) = connected {
                return Poll::Ready(Ok(stream));
            }
            if !attempts.is_empty() && next.poll(cx).is_pending() {
                return Poll::Pending;
            }
            if untried.len() == 0 && !attempts.is_empty() {
                return Poll::Pending;
            }
            let available = if attempts.is_empty() { Ok(token.clone()) } else { access.spare_socket() };
            let token = match available {
                Ok(token) => token,
                Err(_) if is_in_extra_time => {
                    attempts.clear();
                    token.clone()
                }
                Err(_) => {
                    is_in_extra_time = true;
                    next = sched::sleep(EXTRA_ATTEMPT_TIME);
                    continue;
                }
            };
            let Some(address) = untried.next() else {
                return Poll::Ready(Err(failure.take().expect("a lookup finds an address or fails")));
            };
            attempts.push((address, Box::pin(dial(address, access.clone(), token))));
            is_in_extra_time = false;
            next = sched::sleep(HEAD_START);
        }
    })
    .await
}
