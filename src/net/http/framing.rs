//! Finding a response's body among the bytes of a connection: RFC 9112, sections 6 and 7.1.

use httparse::Status;

use super::HttpError;

/// The most bytes of the line that starts a chunk, and of all the trailers together.
const MAX_METADATA_BYTES: usize = 16 << 10;

/// What comes next on the connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BodyFraming {
    /// So many bytes, and then the body's end.
    Length(u64),
    UntilClosed,
    ChunkSize,
    /// So many bytes, and then the chunk's line end.
    Chunk(u64),
    /// Trailers, which are skipped. The number is of the bytes that they may still take.
    Trailers(usize),
}

impl BodyFraming {
    pub const ENDED: Self = Self::Length(0);

    /// Takes the next piece of the body from the start of `input`, with what precedes it. The piece is empty if the
    /// body has ended, or more input is needed.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<&'a [u8], HttpError> {
        loop {
            *self = match self {
                Self::UntilClosed => return Ok(std::mem::take(input)),
                Self::Chunk(0) => match take_line(input, 2)? {
                    None => return Ok(&[]),
                    Some(b"\r\n") => Self::ChunkSize,
                    Some(_) => return Err(broken()),
                },
                Self::Length(left) | Self::Chunk(left) => {
                    let piece;
                    (piece, *input) = input.split_at((*left).min(input.len() as u64) as usize);
                    *left -= piece.len() as u64;
                    return Ok(piece);
                }
                Self::ChunkSize => {
                    let Some(line) = take_line(input, MAX_METADATA_BYTES)? else { return Ok(&[]) };
                    // httparse would count leading zeros towards its limit of digits.
                    let zeros =
                        line.windows(2).take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_hexdigit());
                    match httparse::parse_chunk_size(&line[zeros.count()..]) {
                        // httparse reads a line with no digit as zero.
                        _ if !line[0].is_ascii_hexdigit() => return Err(broken()),
                        Ok(Status::Complete((_, 0))) => Self::Trailers(MAX_METADATA_BYTES),
                        Ok(Status::Complete((_, size))) => Self::Chunk(size),
                        _ => return Err(broken()),
                    }
                }
                Self::Trailers(room) => match take_line(input, *room)? {
                    None => return Ok(&[]),
                    Some(b"\r\n") => Self::ENDED,
                    Some(line) if line.ends_with(b"\r\n") => Self::Trailers(*room - line.len()),
                    Some(_) => return Err(broken()),
                },
            };
        }
    }
}

/// Takes a line of at most `limit` bytes with its line feed. `None` if the line has not all arrived.
fn take_line<'a>(input: &mut &'a [u8], limit: usize) -> Result<Option<&'a [u8]>, HttpError> {
    match memchr::memchr(b'\n', &input[..input.len().min(limit)]) {
        Some(end) => Ok(input.split_off(..=end)),
        None if input.len() < limit => Ok(None),
        None => Err(broken()),
    }
}

fn broken() -> HttpError {
    HttpError::Malformed("its chunks are not framed properly".into())
}
