import java.time.*;
import java.util.Arrays;

/** Db2's functions that H2 lacks, or that give something else there. */
public class Db2Functions {
  /** A number or a timestamp, cast to VARCHAR. */
  public static String asText(String text) {
    if (text == null) return null;
    if (text.indexOf(':') < 0) return text.replaceFirst("^(-?)0\\.", "$1.");
    var dotted = text.replace(' ', '-').replace(':', '.');
    return text.length() == 19 ? dotted + ".000000" : dotted + "0".repeat(Math.max(0, 26 - text.length()));
  }

  public static Integer compare(byte[] a, byte[] b) {
    return a == null || b == null ? null : Integer.signum(Arrays.compareUnsigned(a, b));
  }

  public static Integer days(LocalDateTime time) {
    return time == null ? null : (int) (time.toLocalDate().toEpochDay() - LocalDate.of(1, 1, 1).toEpochDay() + 1);
  }

  public static Integer midnightSeconds(LocalDateTime time) {
    return time == null ? null : time.toLocalTime().toSecondOfDay();
  }

  public static Integer microsecond(LocalDateTime time) {
    return time == null ? null : time.getNano() / 1000;
  }
}
