import java.sql.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import org.h2.api.Trigger;

/** Db2's log. STANDIN.LOG lists each record, so that it commits or rolls back with its change. */
public class Db2Log implements Trigger {
  record Change(String schema, String table, List<String> columns, Object[] before, Object[] after) {}

  static final Map<Long, Change> RECORDS = new ConcurrentHashMap<>();
  private static final AtomicLong SEQUENCE = new AtomicLong(0xfff0);

  private String schema, table;
  private final List<String> columns = new ArrayList<>();

  @Override
  public void init(Connection connection, String schema, String trigger, String table, boolean before, int type)
      throws SQLException {
    this.schema = schema;
    this.table = table;
    var names = "SELECT COLNAME FROM SYSCAT.COLUMNS WHERE TABSCHEMA = ? AND TABNAME = ? ORDER BY COLNO";
    for (var row : query(connection, names, schema, table)) columns.add((String) row[0]);
  }

  @Override
  public void fire(Connection connection, Object[] before, Object[] after) throws SQLException {
    long intent = SEQUENCE.addAndGet(8);
    RECORDS.put(intent, new Change(schema, table, columns, before, after));
    update(connection, "INSERT INTO STANDIN.LOG VALUES (?, SESSION_ID(), 0)", intent);
  }

  /** Comes just before COMMIT. The row lock puts commits in the order of their numbers. */
  public static void stamp(Connection connection) throws SQLException {
    var open = "WRITER = SESSION_ID() AND COMMITSEQ = 0";
    if (query(connection, "SELECT 1 FROM STANDIN.LOG WHERE " + open + " LIMIT 1").isEmpty()) return;
    update(connection, "UPDATE STANDIN.LAST_COMMIT SET COMMITSEQ = COMMITSEQ + 1");
    update(connection, "UPDATE STANDIN.LOG SET COMMITSEQ = ? WHERE " + open, SEQUENCE.addAndGet(8));
  }

  static List<Object[]> query(Connection connection, String sql, Object... values) throws SQLException {
    try (var statement = prepare(connection, sql, values)) {
      var result = statement.executeQuery();
      var rows = new ArrayList<Object[]>();
      while (result.next()) {
        var row = new Object[result.getMetaData().getColumnCount()];
        for (int i = 0; i < row.length; i++) row[i] = result.getObject(i + 1);
        rows.add(row);
      }
      return rows;
    }
  }

  static void update(Connection connection, String sql, Object... values) throws SQLException {
    try (var statement = prepare(connection, sql, values)) {
      statement.executeUpdate();
    }
  }

  private static PreparedStatement prepare(Connection connection, String sql, Object[] values) throws SQLException {
    var statement = connection.prepareStatement(sql);
    for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
    return statement;
  }
}
