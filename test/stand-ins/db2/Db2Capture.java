import java.nio.ByteBuffer;
import java.sql.*;
import java.util.*;

/** IBM's Capture program, as its manual describes it. Each run is one of its commits. */
public class Db2Capture {
  private static final String NOW = "LOCALTIMESTAMP + INTERVAL '2' HOUR";
  private static final String OF_TABLE = " WHERE SOURCE_OWNER = ? AND SOURCE_TABLE = ?";

  private final Connection db;

  private Db2Capture(Connection db) {
    this.db = db;
  }

  public static void run(Connection db) throws SQLException {
    var records = Db2Log.query(db, "SELECT COMMITSEQ, INTENT FROM STANDIN.LOG ORDER BY 1, 2");
    if (records.isEmpty()) return;
    var capture = new Db2Capture(db);
    long last = 0;
    for (var record : records) {
      last = (Long) record[0];
      var change = Db2Log.RECORDS.remove((Long) record[1]);
      if (!change.table().equals("IBMSNAP_SIGNAL")) capture.copy(change, sequence(last), sequence((Long) record[1]));
      else if (change.before() == null) capture.obey(change.after(), sequence(last));
    }
    capture.update("DELETE FROM STANDIN.LOG WHERE COMMITSEQ <= ?", last);
    capture.update("UPDATE ASN.IBMSNAP_REGISTER SET SYNCHPOINT = ?, SYNCHTIME = " + NOW + " WHERE GLOBAL_RECORD = 'Y'", sequence(last));
    capture.prune();
  }

  /** A log flush sequence number, then a log sequence number. */
  private static byte[] sequence(long n) {
    return ByteBuffer.allocate(16).putLong(n / 64).putLong(n).array();
  }

  private void obey(Object[] signal, byte[] at) throws SQLException {
    var input = (String) signal[3];
    if ("CAPSTART".equals(signal[2])) {
      for (var table : Db2Log.query(db, "SELECT SOURCE_OWNER, SOURCE_TABLE FROM ASN.IBMSNAP_PRUNCNTL WHERE MAP_ID = ?", input)) {
        update("UPDATE ASN.IBMSNAP_REGISTER SET STATE = 'A', CD_OLD_SYNCHPOINT = ?" + OF_TABLE + " AND STATE = 'I'", at, table[0], table[1]);
        update("UPDATE ASN.IBMSNAP_PRUNCNTL SET SYNCHPOINT = ? WHERE MAP_ID = ?", at, input);
      }
    } else if ("CAPSTOP".equals(signal[2])) {
      var named = " WHERE SOURCE_OWNER || '.' || SOURCE_TABLE = ?";
      update("UPDATE ASN.IBMSNAP_REGISTER SET STATE = 'I', CD_OLD_SYNCHPOINT = NULL" + named, input);
      update("UPDATE ASN.IBMSNAP_PRUNCNTL SET SYNCHPOINT = NULL" + named, input);
    }
    var pending = " WHERE SIGNAL_STATE = 'P' AND SIGNAL_INPUT_IN = ?";
    if (signal[1].equals("USER")) update("UPDATE ASN.IBMSNAP_SIGNAL SET SIGNAL_STATE = 'R', SIGNAL_LSN = ?" + pending, at, input);
    else update("DELETE FROM ASN.IBMSNAP_SIGNAL" + pending, input);
  }

  private void copy(Db2Log.Change change, byte[] commit, byte[] intent) throws SQLException {
    var columns = Db2Log.query(db, """
        SELECT CD_OWNER, CD_TABLE, BEFORE_IMG_PREFIX, c.COLNAME, s.TYPENAME FROM ASN.IBMSNAP_REGISTER
          LEFT JOIN SYSCAT.COLUMNS c ON c.TABSCHEMA = CD_OWNER AND c.TABNAME = CD_TABLE AND c.COLNO > 2
          LEFT JOIN SYSCAT.COLUMNS s ON s.TABSCHEMA = SOURCE_OWNER AND s.TABNAME = SOURCE_TABLE AND s.COLNAME = c.COLNAME
        """ + OF_TABLE + " AND STATE = 'A'", change.schema(), change.table());
    if (columns.isEmpty()) return;
    Object[] before = change.before(), after = change.after();
    var values = new ArrayList<Object>(List.of(commit, intent, before == null ? "I" : after == null ? "D" : "U"));
    var names = new StringBuilder("IBMSNAP_COMMITSEQ, IBMSNAP_INTENTSEQ, IBMSNAP_OPERATION");
    for (var column : columns) {
      var name = (String) column[3];
      names.append(", ").append(quote(name));
      int at = change.columns().indexOf(name);
      if (at < 0) values.add(before == null ? null : before[change.columns().indexOf(name.substring(((String) column[2]).length()))]);
      else if (column[4] == null || !((String) column[4]).endsWith("LOB")) values.add((after == null ? before : after)[at]);
      else values.add(after == null || Objects.deepEquals(before == null ? null : before[at], after[at]) ? null : "U");
    }
    var table = quote(columns.get(0)[0]) + "." + quote(columns.get(0)[1]);
    update("INSERT INTO " + table + " (" + names + ") VALUES (?" + ", ?".repeat(values.size() - 1) + ")", values.toArray());
    update("MERGE INTO ASN.IBMSNAP_UOW VALUES (?, ?, " + NOW + ", 'CLERK')", Arrays.copyOfRange(commit, 6, 16), commit);
    update("UPDATE ASN.IBMSNAP_REGISTER SET CD_NEW_SYNCHPOINT = ?" + OF_TABLE, commit, change.schema(), change.table());
  }

  /** At once, where the real one takes minutes, so that releasing too early shows. */
  private void prune() throws SQLException {
    var tables = Db2Log.query(db, """
        SELECT PHYS_CHANGE_OWNER, PHYS_CHANGE_TABLE, MIN(s.SYNCHPOINT) FROM ASN.IBMSNAP_PRUNCNTL c
          JOIN ASN.IBMSNAP_PRUNE_SET s USING (TARGET_SERVER, APPLY_QUAL, SET_NAME) WHERE c.SYNCHPOINT IS NOT NULL
         GROUP BY PHYS_CHANGE_OWNER, PHYS_CHANGE_TABLE
        """);
    for (var table : tables) update("DELETE FROM " + quote(table[0]) + "." + quote(table[1]) + " WHERE IBMSNAP_COMMITSEQ <= ?", table[2]);
  }

  private static String quote(Object name) {
    return '"' + ((String) name).replace("\"", "\"\"") + '"';
  }

  private void update(String sql, Object... values) throws SQLException {
    Db2Log.update(db, sql, values);
  }
}
