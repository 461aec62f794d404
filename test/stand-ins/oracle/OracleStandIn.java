import java.math.*;
import java.sql.*;
import java.time.*;
import java.time.format.*;
import java.util.*;
import org.h2.value.Value;
import org.h2.value.ValueNull;

/** Oracle's functions that H2 lacks, and the trigger that reports changed rows. */
public class OracleStandIn implements org.h2.api.Trigger {
  /** H2 would make an empty string NULL. */
  private static final String EMPTY_CLOB = "\uE000";
  private static final DateTimeFormatter ZONED = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSSSSS xxx");
  /** Each connection has a thread of its own. */
  private static final ThreadLocal<List<String>> CHANGES = ThreadLocal.withInitial(ArrayList::new);

  private String tableId;

  @Override
  public void init(Connection connection, String schema, String trigger, String table, boolean before, int type) {
    tableId = trigger.substring(trigger.lastIndexOf('_') + 1);
  }

  @Override
  public void fire(Connection connection, Object[] before, Object[] after) {
    CHANGES.get().add("[" + tableId + "," + json(before) + "," + json(after) + "]");
  }

  /** The rows changed since the last call, as JSON. */
  public static String takeChanges() {
    var all = "[" + String.join(",", CHANGES.get()) + "]";
    CHANGES.remove();
    return all;
  }

  private static String json(Object[] row) {
    if (row == null) return "null";
    var list = new StringJoiner(",", "[", "]");
    for (var value : row) list.add(value == null ? "null" : quoted(text(value)));
    return list.toString();
  }

  private static String text(Object value) {
    if (value instanceof byte[] bytes) return HexFormat.of().formatHex(bytes);
    if (value instanceof BigDecimal number) return number.stripTrailingZeros().toPlainString();
    if (value instanceof Timestamp time) return text(time.toLocalDateTime());
    if (value instanceof LocalDateTime time) return ZONED.format(time.atOffset(ZoneOffset.UTC)).substring(0, 29);
    return value instanceof OffsetDateTime time ? ZONED.format(time) : value.toString();
  }

  private static String quoted(String text) {
    var json = new StringBuilder("\"");
    for (char c : text.toCharArray()) json.append(c < ' ' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
    return json.append('"').toString();
  }

  public static BigDecimal toNumber(String text) {
    return text == null ? null : new BigDecimal(text.trim());
  }

  public static Double toBinaryDouble(String text) {
    return text == null ? null : Double.valueOf(text.replace("INF", "Infinity").replace("NAN", "NaN"));
  }

  public static Float toBinaryFloat(String text) {
    return text == null ? null : Float.valueOf(text.replace("INF", "Infinity").replace("NAN", "NaN"));
  }

  public static OffsetDateTime toTimestampTz(String text, String mask) {
    return text == null ? null : OffsetDateTime.parse(text, ZONED);
  }

  public static LocalDateTime sysExtractUtc(OffsetDateTime time) {
    return time == null ? null : time.withOffsetSameInstant(ZoneOffset.UTC).toLocalDateTime();
  }

  public static String same(String text) {
    return text;
  }

  public static byte[] hexToRaw(String hex) {
    return HexFormat.of().parseHex(hex);
  }

  public static String emptyClob() {
    return EMPTY_CLOB;
  }

  public static Integer countCharacters(String text) {
    return text == null ? null : text.codePointCount(0, text.length());
  }

  public static Integer lobLength(Value lob) {
    if (lob == ValueNull.INSTANCE) return null;
    return lob.getString().equals(EMPTY_CLOB) ? 0 : lob.getString().length();
  }

  public static Integer lobCompare(Value a, Value b) {
    if (a == ValueNull.INSTANCE || b == ValueNull.INSTANCE) return null;
    return Arrays.equals(a.getBytes(), b.getBytes()) ? 0 : 1;
  }
}
