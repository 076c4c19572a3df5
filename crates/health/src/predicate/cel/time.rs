//! Timestamps and durations, in UTC. The crate's own come with megabytes of time zones.

use std::any::Any;
use std::cmp::Ordering;

use cel::common::functions::Function;
use cel::common::traits::{Adder, Comparer, Subtractor};
use cel::common::types::{CelInt, CelString, INT_TYPE, STRING_TYPE, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{DeclarationError, Env, ExecutionError};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::library::{Returned, text};

static TIMESTAMP: Type = Type::new_unspecified_type("timestamp");
static DURATION: Type = Type::new_unspecified_type("duration");

#[derive(Clone, Copy, Debug, PartialEq)]
enum Time {
    Timestamp(Timestamp),
    Duration(SignedDuration),
}

pub fn extension(env: &mut Env) -> Result<(), DeclarationError> {
    let conversions: [(&str, &Type, Function); 8] = [
        ("timestamp", &STRING_TYPE, |args| {
            made("timestamp", text(&args[0]).parse().ok().map(Time::Timestamp))
        }),
        ("timestamp", &INT_TYPE, |args| {
            let seconds = args[0].downcast_ref::<CelInt>().map(CelInt::inner);
            made("timestamp", seconds.and_then(|s| Timestamp::from_second(*s).ok()).map(Time::Timestamp))
        }),
        ("timestamp", &TIMESTAMP, |mut args| Ok(args.remove(0))),
        ("duration", &STRING_TYPE, |args| {
            let text = if text(&args[0]) == "0" { "0s" } else { text(&args[0]) };
            made("duration", text.parse().ok().map(Time::Duration))
        }),
        ("duration", &DURATION, |mut args| Ok(args.remove(0))),
        ("int", &TIMESTAMP, |args| Ok(CowVal::owned(CelInt::from(since_epoch(&args).as_secs())))),
        ("string", &TIMESTAMP, |args| Ok(CowVal::owned(CelString::from(format!("{}Z", date(&args)))))),
        ("string", &DURATION, |args| {
            Ok(CowVal::owned(CelString::from(format!("{}s", since_epoch(&args).as_secs_f64()))))
        }),
    ];
    for (name, from, function) in conversions {
        env.add_overload(name, &format!("{name}({})", from.name()), vec![from.to_owned()], function)?;
    }
    let parts: [(&str, &Type, Function); 14] = [
        ("getFullYear", &TIMESTAMP, |args| int(date(&args).year())),
        ("getMonth", &TIMESTAMP, |args| int(date(&args).month() - 1)),
        ("getDayOfYear", &TIMESTAMP, |args| int(date(&args).day_of_year() - 1)),
        ("getDayOfMonth", &TIMESTAMP, |args| int(date(&args).day() - 1)),
        ("getDate", &TIMESTAMP, |args| int(date(&args).day())),
        ("getDayOfWeek", &TIMESTAMP, |args| int(date(&args).weekday().to_sunday_zero_offset())),
        ("getHours", &TIMESTAMP, |args| int(date(&args).hour())),
        ("getMinutes", &TIMESTAMP, |args| int(date(&args).minute())),
        ("getSeconds", &TIMESTAMP, |args| int(date(&args).second())),
        ("getMilliseconds", &TIMESTAMP, |args| int(date(&args).millisecond())),
        ("getHours", &DURATION, |args| int(since_epoch(&args).as_hours())),
        ("getMinutes", &DURATION, |args| int(since_epoch(&args).as_mins())),
        ("getSeconds", &DURATION, |args| int(since_epoch(&args).as_secs())),
        ("getMilliseconds", &DURATION, |args| int(since_epoch(&args).as_millis_f64() as i64)),
    ];
    for (name, of, function) in parts {
        env.add_member_overload(name, &format!("{}.{name}", of.name()), of.to_owned(), Vec::new(), function)?;
    }
    Ok(())
}

fn made<'b, 'v>(function: &str, time: Option<Time>) -> Returned<'b, 'v> {
    time.map(CowVal::owned).ok_or_else(|| ExecutionError::function_error(function, "no valid time results"))
}

fn int<'b, 'v>(number: impl Into<i64>) -> Returned<'b, 'v> {
    Ok(CowVal::owned(CelInt::from(number.into())))
}

/// The first argument, which its overload declares as a timestamp or a duration.
fn since_epoch(args: &[CowVal]) -> SignedDuration {
    match args[0].downcast_ref::<Time>() {
        Some(Time::Timestamp(at)) => at.as_duration(),
        Some(Time::Duration(duration)) => *duration,
        None => SignedDuration::ZERO,
    }
}

fn date(args: &[CowVal]) -> DateTime {
    Offset::UTC.to_datetime(Timestamp::from_duration(since_epoch(args)).unwrap_or_default())
}

impl StaticVal for Time {}

impl Val for Time {
    fn get_type(&self) -> &Type {
        match self {
            Self::Timestamp(_) => &TIMESTAMP,
            Self::Duration(_) => &DURATION,
        }
    }

    fn cel_type() -> &'static Type {
        &TIMESTAMP
    }

    fn as_adder<'b, 'v>(&'b self) -> Option<&'b (dyn Adder + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_subtractor<'b, 'v>(&'b self) -> Option<&'b (dyn Subtractor + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_comparer(&self) -> Option<&dyn Comparer> {
        Some(self)
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other.downcast_ref::<Self>() == Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(*self)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl Adder for Time {
    fn add<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Returned<'b, 'v>
    where
        Self: 'v,
    {
        let sum = match (self, other.downcast_ref::<Self>()) {
            (Self::Timestamp(at), Some(Self::Duration(by)))
            | (Self::Duration(by), Some(Self::Timestamp(at))) => {
                at.checked_add(*by).ok().map(Self::Timestamp)
            }
            (Self::Duration(a), Some(Self::Duration(b))) => a.checked_add(*b).map(Self::Duration),
            _ => None,
        };
        made("+", sum)
    }
}

impl Subtractor for Time {
    fn sub<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Returned<'b, 'v>
    where
        Self: 'v,
    {
        let difference = match (self, other.downcast_ref::<Self>()) {
            (Self::Timestamp(a), Some(Self::Timestamp(b))) => Some(Self::Duration(a.duration_since(*b))),
            (Self::Timestamp(at), Some(Self::Duration(by))) => at.checked_sub(*by).ok().map(Self::Timestamp),
            (Self::Duration(a), Some(Self::Duration(b))) => a.checked_sub(*b).map(Self::Duration),
            _ => None,
        };
        made("-", difference)
    }
}

impl Comparer for Time {
    fn compare(&self, other: &dyn Val) -> Result<Ordering, ExecutionError> {
        match (self, other.downcast_ref::<Self>()) {
            (Self::Timestamp(a), Some(Self::Timestamp(b))) => Ok(a.cmp(b)),
            (Self::Duration(a), Some(Self::Duration(b))) => Ok(a.cmp(b)),
            _ => Err(ExecutionError::no_such_overload("compare", Vec::new())),
        }
    }
}
