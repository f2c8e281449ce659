//! Lets tokio-postgres use our TLS client.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_lite::future::Boxed;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};

use crate::net::TcpStream;
use crate::net::tls::{TlsClient, TlsError, TlsStream};

pub struct PostgresTls {
    pub client: TlsClient,
    pub host: String,
}

pub struct EncryptedSocket(Compat<TlsStream<TcpStream>>);

impl TlsConnect<Compat<TcpStream>> for PostgresTls {
    type Stream = EncryptedSocket;
    type Error = String;
    type Future = Boxed<Result<EncryptedSocket, String>>;

    fn connect(self, socket: Compat<TcpStream>) -> Self::Future {
        Box::pin(async move {
            match self.client.connect(&self.host, socket.into_inner()).await {
                Ok(stream) => Ok(EncryptedSocket(stream.compat())),
                Err(error) => {
                    Err(TlsError::of(&error).map_or_else(|| error.to_string(), |it| it.to_string()))
                }
            }
        })
    }
}

impl tokio_postgres::tls::TlsStream for EncryptedSocket {
    /// tokio-postgres then refuses a URL with `channel_binding=require`.
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for EncryptedSocket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl AsyncWrite for EncryptedSocket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
