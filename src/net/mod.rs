//! Dialling, names, proxies, TLS and plain HTTP. Nothing here knows of Kubernetes.

mod dial;
mod error;
mod http;
mod proxy;
mod resolve;
mod stream;
mod tls;
mod tunnel;
pub mod url;

pub use self::http::{MOST_HEADERS, USER_AGENT, basic_authorization, exchange, secret_header};
pub use self::tls::{Inspection, connect_tls, inspect};
pub use dial::{dial, dial_half_open, has_route_to};
pub use error::describe;
pub use proxy::{Proxy, is_exempt};
pub use resolve::{is_resolving, resolve};
pub use stream::{Stream, close, yielding};
pub use url::{Login, UriExt};
