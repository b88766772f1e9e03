<?xml version="1.0" encoding="UTF-8"?>
<!-- A general schema for archived files. The mock cell uses it unless it is given another. -->
<metadataConfig>
  <schema>
    <namespace name="st5800">
      <!-- Lets the SDK find a store whose reply was lost, instead of storing it twice. -->
      <field name="store_id" type="binary" length="16" indexed="true"/>
      <!-- These link records into items, with versions, copies and withdrawals. -->
      <field name="origin_id" type="binary" length="30" indexed="true"/>
      <field name="origin_time" type="timestamp"/>
      <field name="item" type="binary" length="30" indexed="true"/>
      <field name="version" type="long"/>
      <field name="data_time" type="timestamp"/>
      <field name="withdrawn" type="timestamp"/>
      <field name="reason" type="string" length="1000"/>
      <field name="removed" type="char" length="4000"/>
    </namespace>
    <namespace name="file">
      <field name="path" type="string" length="3000"/>
      <field name="name" type="string" length="400" indexed="true"/>
      <field name="mtime" type="timestamp"/>
      <field name="media_type" type="char" length="128"/>
      <field name="sha256" type="binary" length="32" indexed="true"/>
    </namespace>
    <!-- The fifteen elements of Dublin Core, and one more. -->
    <namespace name="dc">
      <field name="title" type="string" length="256" indexed="true"/>
      <field name="creator" type="string" length="256" indexed="true"/>
      <field name="subject" type="string" length="256"/>
      <field name="description" type="string" length="1024"/>
      <field name="publisher" type="string" length="256"/>
      <field name="contributor" type="string" length="256"/>
      <field name="date" type="date" indexed="true"/>
      <field name="type" type="string" length="64"/>
      <field name="format" type="string" length="128"/>
      <field name="identifier" type="string" length="256" indexed="true"/>
      <field name="source" type="string" length="256"/>
      <field name="language" type="string" length="64"/>
      <field name="relation" type="string" length="256"/>
      <field name="coverage" type="string" length="256"/>
      <field name="rights" type="string" length="256"/>
      <!-- A date as it is written, such as "1912" or "ca. 1912". It is not in the table below,
           since a cell that has that table can add no column to it. -->
      <field name="date_text" type="string" length="256"/>
    </namespace>
  </schema>
  <!-- Each view shows files in a folder for each value of its attribute. A live cell lets
       WebDAV delete from a view even if it is read-only. -->
  <fsViews>
    <fsView name="byCreator" filename="${file.name}" readonly="true">
      <attribute name="dc.creator"/>
    </fsView>
    <fsView name="byMediaType" filename="${file.name}" readonly="true">
      <attribute name="file.media_type"/>
    </fsView>
  </fsViews>
  <!-- Fields that share a table can be queried together without a join. -->
  <tables>
    <table name="file">
      <column name="file.path"/>
      <column name="file.name"/>
      <column name="file.mtime"/>
      <column name="file.media_type"/>
      <column name="file.sha256"/>
    </table>
    <table name="dc">
      <column name="dc.title"/>
      <column name="dc.creator"/>
      <column name="dc.subject"/>
      <column name="dc.description"/>
      <column name="dc.publisher"/>
      <column name="dc.contributor"/>
      <column name="dc.date"/>
      <column name="dc.type"/>
      <column name="dc.format"/>
      <column name="dc.identifier"/>
      <column name="dc.source"/>
      <column name="dc.language"/>
      <column name="dc.relation"/>
      <column name="dc.coverage"/>
      <column name="dc.rights"/>
    </table>
  </tables>
</metadataConfig>
