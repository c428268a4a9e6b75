use std::fmt;

const DAY: i64 = 86_400_000;
/// From 1 March of the year 0 to 1970.
const EPOCH_DAYS: i64 = 719_468;
/// In 400 years.
const ERA_DAYS: i64 = 146_097;

/// A date and a time of day, to the millisecond, in the years 1 to 9999. It displays as ISO 8601.
///
/// ```
/// use imagekit_core::image::DateTime;
///
/// let leap_day = DateTime::parse("2024:02:29 10:00:00.25").unwrap();
/// assert_eq!(leap_day.to_string(), "2024-02-29T10:00:00.250");
/// assert_eq!(DateTime::from_unix(1e9).unwrap().to_string(), "2001-09-09T01:46:40Z");
/// assert_eq!(DateTime::parse("2023-02-29T10:00:00"), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DateTime {
    /// Since 1970 began, on the same clock.
    milliseconds: i64,
    /// How many minutes the clock is ahead of UTC, if that is known.
    zone: Option<i16>,
}

impl DateTime {
    /// The year, month, day, hour and minute, and the seconds, on a clock of an unknown zone.
    pub fn new([year, month, day, hour, minute]: [u32; 5], seconds: f64) -> Option<Self> {
        let is_valid = (1..=9999).contains(&year) && (1..=12).contains(&month) && hour < 24 && minute < 60;
        (is_valid && (0.0..61.0).contains(&seconds)).then_some(())?;
        let date = [year, month, day].map(i64::from);
        // Years begin in March here, so that a leap day comes last.
        let (year, month) = (date[0] - i64::from(month < 3), (date[1] + 9) % 12);
        let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date[2] - 1;
        let midnight = Self { milliseconds: (days - EPOCH_DAYS) * DAY, zone: None };
        (midnight.date() == date).then_some(midnight)?.after(f64::from(hour * 3600 + minute * 60) + seconds)
    }

    /// So many seconds after 1970 began, in UTC.
    pub fn from_unix(seconds: f64) -> Option<Self> {
        Self { milliseconds: 0, zone: Some(0) }.after(seconds)
    }

    /// Reads a date that begins with its year, a time, and perhaps a zone, as ISO 8601, TIFF and most programs
    /// write them.
    pub fn parse(text: &str) -> Option<Self> {
        let (date, rest) = text.trim().split_once(['T', ' '])?;
        let date: Vec<_> = match date.len() {
            8 if date.bytes().all(|byte| byte.is_ascii_digit()) => vec![&date[..4], &date[4..6], &date[6..]],
            _ => date.split(['-', ':', '/']).collect(),
        };
        let (time, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
        let time: Vec<_> = time.trim().split(':').collect();
        let (&[year, month, day], &[hour, minute, seconds]) = (&date[..], &time[..]) else { return None };
        let number = |text: &str| text.parse::<u32>().ok();
        let fields = [number(year).filter(|_| year.len() == 4), number(month), number(day), number(hour)];
        let local = Self::new(
            [fields[0]?, fields[1]?, fields[2]?, fields[3]?, number(minute)?],
            seconds.parse().ok()?,
        )?;
        let zone = match zone {
            "" => return Some(local),
            "Z" => 0,
            _ => {
                let digits = zone[1..].replace(':', "");
                let (hours, minutes) = digits.split_at_checked(2)?;
                let minutes = number(hours)? * 60 + number(&format!("0{minutes}")).filter(|&n| n < 60)?;
                (minutes <= 14 * 60).then_some(minutes as i16)? * if zone.starts_with('-') { -1 } else { 1 }
            }
        };
        Some(Self { zone: Some(zone), ..local })
    }

    /// The same reading of a clock whose zone is unknown.
    #[must_use]
    pub fn without_zone(self) -> Self {
        Self { zone: None, ..self }
    }

    /// So many seconds later.
    pub fn after(self, seconds: f64) -> Option<Self> {
        let more = (seconds.abs() < 1e12).then(|| (seconds * 1e3).round() as i64)?;
        Some(Self { milliseconds: self.milliseconds + more, ..self })
            .filter(|later| (1..=9999).contains(&later.date()[0]))
    }

    /// The seconds since `earlier`. Unless both zones are known, they are taken to be the same.
    pub fn since(self, earlier: Self) -> f64 {
        let minutes = self.zone.zip(earlier.zone).map_or(0, |(own, other)| own - other);
        (self.milliseconds - earlier.milliseconds) as f64 / 1e3 - f64::from(minutes) * 60.0
    }

    /// The year, month and day.
    fn date(self) -> [i64; 3] {
        let days = self.milliseconds.div_euclid(DAY) + EPOCH_DAYS;
        let (era, day) = (days.div_euclid(ERA_DAYS), days.rem_euclid(ERA_DAYS));
        let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
        let day = day - (365 * year + year / 4 - year / 100);
        let month = (5 * day + 2) / 153;
        [era * 400 + year + i64::from(month >= 10), (month + 2) % 12 + 1, day - (153 * month + 2) / 5 + 1]
    }
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([year, month, day], time) = (self.date(), self.milliseconds.rem_euclid(DAY));
        let [hour, minute, second] = [time / 3_600_000, time / 60_000 % 60, time / 1000 % 60];
        write!(f, "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")?;
        if time % 1000 != 0 {
            write!(f, ".{:03}", time % 1000)?;
        }
        match self.zone {
            None => Ok(()),
            Some(0) => f.write_str("Z"),
            Some(zone) => {
                write!(f, "{}{:02}:{:02}", if zone < 0 { '-' } else { '+' }, zone.abs() / 60, zone.abs() % 60)
            }
        }
    }
}
