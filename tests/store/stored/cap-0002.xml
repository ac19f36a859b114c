<?xml version='1.0' encoding='UTF-8'?>
<alert xmlns="urn:oasis:names:tc:emergency:cap:1.2">
  <identifier>e2779837862c6d25e3ca38fa</identifier>
  <sender>roads.example.org</sender>
  <sent>2026-01-10T03:00:00-00:00</sent>
  <status>Actual</status>
  <msgType>Alert</msgType>
  <scope>Public</scope>
  <incidents>4a39e56ffcc5b9d7</incidents>
  <info>
    <language>en</language>
    <category>Met</category>
    <category>Transport</category>
    <event>Ice on the road</event>
    <urgency>Immediate</urgency>
    <severity>Severe</severity>
    <certainty>Observed</certainty>
    <onset>2026-01-10T03:00:00-00:00</onset>
    <expires>2026-01-10T09:00:00-00:00</expires>
    <senderName>Verglas</senderName>
    <headline>Ice risk now at a</headline>
    <description>Wet road refreezing; already at or below its freezing point; under a day of readings, so the forecast is rough.</description>
    <parameter>
      <valueName>cause</valueName>
      <value>wet road refreezing</value>
    </parameter>
    <area>
      <areaDesc>a</areaDesc>
      <geocode>
        <valueName>site</valueName>
        <value>a</value>
      </geocode>
    </area>
  </info>
</alert>
